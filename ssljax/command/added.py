"""The four columns that the command adds, and how it knows them in its own earlier output."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ssljax.command import record
from ssljax.command.answers import MARKS, Answers
from ssljax.command.labels import Labels, as_typed
from ssljax.command.record import Edits
from ssljax.exceptions import TableReadingWarning, warn
from ssljax.tables.files.sheet import NewCells, as_number
from ssljax.tables.frames import RECORD, Columns, plain_name

_ROLES = ("predicted", "confidence", "review")
_PREFIX = "ssljax_"


class Added(NamedTuple):
    """The four ``names`` for a ``label``'s answers, and what the user has ``typed`` there.

    The ``earlier`` answers, ours to replace or not, must not be features.
    """

    names: list[str]
    typed: Edits
    earlier: list[str]
    label: str | None


def _role(name: str) -> str:
    return re.sub(f"^({_PREFIX})+", "", plain_name(name))


def _free_name(name: str, taken: Collection[str]) -> str:
    return _free_name(_PREFIX + name, taken) if name in map(plain_name, taken) else name


def _new_names(taken: Collection[str]) -> list[str]:
    names = [_free_name(role, taken) for role in _ROLES]
    listed = " ".join(name for name in names if name not in _ROLES)
    return [*names, _free_name(f"{_PREFIX}record" + f" ({listed})" * bool(listed), taken)]


def _recorded(names: Sequence[str]) -> list[list[str]]:
    """For each record among ``names``, last first, the four names that go with it."""
    spelt, sets = {plain_name(name): name for name in reversed(names)}, []
    for name in reversed(names):
        if found := RECORD.fullmatch(plain_name(name)):
            listed = {_role(one): one for one in (found[1] or "").split()}
            ours = (listed.get(role, role) for role in _ROLES)
            sets.append([*(spelt.get(one, one) for one in ours), name])
    return sets


def added_among(names: Sequence[str]) -> list[str]:
    """Those of a sheet's ``names`` that a record claims."""
    claimed = {name for four in _recorded(names) for name in four}
    return [name for name in names if name in claimed]


def _without_record(columns: Columns, classes: Collection[str]) -> list[str]:
    """Columns that have our names and our kind of cells. One alone is the user's."""
    found: dict[str, str] = {}
    for name, column in columns.items():
        if (role := _role(name)) in _ROLES:
            text = as_typed(column).drop_nulls()
            if role == "confidence":
                is_alike = 2 * as_number(text).is_between(0, 1).sum() > len(text)
            else:
                is_alike = text.is_in(list(MARKS if role == "review" else classes)).any()
            if is_alike or text.is_empty():
                found[name] = role if is_alike else "empty"
    roles = set(found.values())
    is_output = len(roles) > 1 and roles & {"predicted", "review"}
    return list(found) if is_output else []


def find_added(columns: Columns, label: str | None, classes: Collection[object] = ()) -> Added:
    """Our columns are replaced only if their record says which cells are the user's.

    Those for another column of labels, or for a model of other ``classes``, stay as they are.
    """
    nothing = pl.repeat(None, len(next(iter(columns.values()))), dtype=pl.String, eager=True)
    labels = columns[label] if label else nothing
    known = {*as_typed(labels).drop_nulls(), *as_typed(pl.Series(list(classes)))}
    ours = [name for name in added_among(list(columns)) if name != label]
    others = {n: column for n, column in columns.items() if n != label and n not in ours}
    earlier = ours + _without_record(others, known)
    for names in _recorded(list(columns)):
        if label in names or record.is_of_other_labels(columns[names[-1]], label, others, known):
            continue
        if typed := record.read([columns.get(name, nothing) for name in names], labels):
            return Added(names, typed, earlier, label)
        warn(
            f"The column {names[-1]!r} does not match its rows, as when it was cleared or left "
            f"out of a sort. So {names[0]!r} is kept as it is, and corrections in it do not "
            "count. Copy them into the column of labels.",
            TableReadingWarning,
        )
        break
    return Added(_new_names(columns), Edits(*[nothing] * len(Edits._fields)), earlier, label)


def _joined(*texts: pl.Series, by: str = "; ") -> pl.Series:
    columns = [text.alias(str(n)) for n, text in enumerate(texts)]
    joined = pl.select(pl.concat_str(columns, separator=by, ignore_nulls=True))
    return joined.to_series().replace("", None)


def _notes(typed: Edits, predicted: pl.Series, overruled: pl.Series) -> pl.Series:
    """The user's notes, and any class of theirs whose cell we now take."""
    differs = typed.unsure.ne_missing(as_typed(predicted))
    return _joined(
        typed.review,
        ("the label overrules your " + typed.predicted).set(~overruled, None),
        ("was " + typed.unsure).set(~differs, None),
    )


def added_columns(answers: Answers, added: Added, labels: Labels | None = None) -> list[NewCells]:
    """The predicted class, its probability, the mark, and the record. What was typed stays."""
    typed, n_rows = added.typed, len(answers.review)
    predicted = pl.repeat(None, n_rows, dtype=pl.String, eager=True)
    confidence = predicted.cast(pl.Float64)
    if len(answers.classes):
        predicted = pl.Series(answers.classes.tolist()).gather(answers.probabilities.argmax(axis=1))
        confidence = pl.Series(answers.probabilities.max(axis=1), dtype=pl.Float64).round(3)
    none = pl.Series(np.zeros(n_rows, bool))
    overruled, corrected = map(
        pl.Series, (labels.overruled, labels.corrected) if labels else (none, none)
    )
    is_typed = typed.predicted.is_not_null() & ~overruled
    notes = _notes(typed, predicted, overruled)
    marks = pl.Series(answers.review.tolist(), dtype=pl.String).replace("", None)
    is_said = pl.select(pl.lit(notes).str.starts_with(pl.lit(marks))).to_series()
    marks = marks.set(is_said.fill_null(False), None)
    has_note = typed.confidence.is_not_null()
    written = record.write(
        predicted.set(is_typed, None), confidence.set(has_note, None), marks, added.label
    )
    columns = [
        # A correction takes its class's spelling. One that is no label, such as "?", stays.
        (predicted, is_typed & (~corrected | predicted.is_null())),
        (confidence, has_note),
        (_joined(marks, notes), none),
        (_joined(written, typed.record, by=" "), none),
    ]
    return [
        NewCells(values.alias(name), kept.to_numpy())
        for name, (values, kept) in zip(added.names, columns, strict=True)
    ]
