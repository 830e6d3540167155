"""The three columns that the command adds, and how it knows them in its own earlier output."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from ssljax.command.answers import MARKS, Answers
from ssljax.tables import cells
from ssljax.tables.frames import Columns, plain_name

_NAMES = ("predicted", "confidence", "review")
_PREFIX = "ssljax_"


class Added(NamedTuple):
    """The ``names`` to write under, and the ``earlier`` answers, which must not be features."""

    names: list[str]
    earlier: list[str]


def _free_name(name: str, taken: Collection[str]) -> str:
    return _free_name(_PREFIX + name, taken) if name in map(plain_name, taken) else name


def _bare(name: str) -> str:
    return _bare(name[len(_PREFIX) :]) if name.startswith(_PREFIX) else name


def _likeness(role: str, column: pl.Series, classes: pl.Series) -> np.ndarray:
    """For each filled cell, whether we could have written it."""
    text = cells.as_text(cells.tidy(column)).drop_nulls()
    if role == "confidence":
        values = cells.numbers(text, cells.Habits(decimal="."))
        return values.is_between(0, 1).fill_null(False).to_numpy()
    known = MARKS if role == "review" else classes.to_list()
    return text.str.strip_prefix("'").is_in(known).to_numpy()


def find_added(columns: Columns, label: str | None, classes: Iterable[object]) -> Added:
    """Replace three columns with our names and our kind of cells, and never any others.

    If the user has typed in one of the three or deleted it, all are kept. Those that still hold
    our answers are not features even then.
    """
    known = cells.tidy(pl.Series([str(one) for one in classes], dtype=pl.String)).drop_nulls()
    whole: dict[str, str] = {}
    earlier: dict[str, str] = {}
    for name in sorted(columns, key=len):
        if (role := _bare(plain_name(name))) in _NAMES and name != label:
            alike = _likeness(role, columns[name], known)
            # A class may have been renamed since, so one match among the predictions will do.
            if alike.all() or (alike.any() and role == "predicted"):
                whole[role] = name
            if alike.all() or (alike.any() and role != "confidence"):
                earlier[name] = role
    # Among the user's columns, a confidence alone is a feature like any other.
    is_output = len(set(earlier.values())) > 1
    if len(whole) == len(_NAMES):
        return Added([whole[role] for role in _NAMES], list(earlier))
    return Added([_free_name(name, columns) for name in _NAMES], list(earlier) if is_output else [])


def added_columns(answers: Answers, names: list[str]) -> list[pl.Series]:
    """The predicted class, its probability, and the mark."""
    if len(answers.classes):
        best = answers.probabilities.argmax(axis=1)
        predicted = pl.Series(answers.classes.tolist()).gather(best)
        confidence = pl.Series(answers.probabilities.max(axis=1), dtype=pl.Float64).round(3)
    else:
        predicted = pl.repeat(None, len(answers.review), dtype=pl.String, eager=True)
        confidence = predicted.cast(pl.Float64)
    review = pl.Series(answers.review.tolist(), dtype=pl.String)
    return [c.alias(n) for c, n in zip((predicted, confidence, review), names, strict=True)]
