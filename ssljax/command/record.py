"""The column that records what we wrote in each row, so that a later run sees what the user typed.

A cell is ``[930 s 1f3 cat]``: the confidence in thousandths, a letter for the mark, a hash of the
name of the labels' column, and the class. It stays with its row through a sort, and no spreadsheet
takes it for a number, a date or a formula.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

import polars as pl

from ssljax.command.answers import MARKS
from ssljax.command.labels import as_typed
from ssljax.tables.files.sheet import as_number, is_filled
from ssljax.tables.frames import as_text, plain_name

_CELL = (
    r"(?s)^(?<before>.*?)\[(?<confidence>\d{1,4}|-) (?<mark>[a-z-]) (?<tag>[0-9a-f]{3}|-) "
    r"(?<predicted>.*)\](?<after>.*)$"
)
_LETTERS = {mark: mark[0] for mark in MARKS}


class Edits(NamedTuple):
    """What the user typed in each of our four columns, as text; null where it is ours or empty.

    Where a row has lost its record, its class is ``unsure``: ours, or a correction.
    """

    predicted: pl.Series
    confidence: pl.Series
    review: pl.Series
    record: pl.Series
    unsure: pl.Series


def _tag(label: str | None) -> str:
    return "-" if label is None else f"{zlib.crc32(plain_name(label).encode()) % 4096:03x}"


def write(
    predicted: pl.Series, confidence: pl.Series, marks: pl.Series, label: str | None
) -> pl.Series:
    """The record of these answers. A null says that the cell is not ours."""
    thousandths = (1000 * confidence).round().cast(pl.Int32).cast(pl.String).fill_null("-")
    letter = marks.replace_strict(_LETTERS, default="-", return_dtype=pl.String)
    fields = thousandths + " " + letter + f" {_tag(label)} " + as_text(predicted).fill_null("")
    return "[" + fields + "]"


def _filled(text: pl.Series) -> pl.Series:
    return text.set(pl.Series(~is_filled(text)), None)


def _is_our_confidence(shown: pl.Series, written: pl.Series) -> pl.Series:
    """A spreadsheet may have rounded the whole column, to one decimal or two."""
    telling = shown.filter(written.round(2) != written).drop_nulls()
    is_rounded = (
        len(telling) > 4 and (telling.round(digits) == telling).sum() > 0.9 * len(telling)
        for digits in (1, 2)
    )
    slack = next(compress((0.0501, 0.0051), is_rounded), 0.0001)
    return ((shown - written).abs() <= slack).fill_null(False)


def _is_our_class(shown: pl.Series, written: pl.Series, labels: pl.Series) -> pl.Series:
    """Where ``predicted`` still holds the class that we wrote, if perhaps under a new name.

    A spreadsheet makes 7 of 007, and the user may rename a class in the labels and the answers.
    """
    if (is_same := shown.eq_missing(written)).all():
        return is_same
    rows = pl.DataFrame({"old": written, "new": shown, "label": labels})
    old, new = pl.col("old"), pl.col("new")
    is_a_new_name = ~new.is_in(written.unique().implode())
    is_same_value = (old.cast(pl.Float64, strict=False) == new.cast(pl.Float64, strict=False)) | (
        (old.str.to_lowercase() == new.str.to_lowercase())
        & old.str.to_lowercase().is_in(["true", "false"])
    )
    is_renamed = (
        (new == pl.col("label")).any().over(old, new)
        & (2 * pl.len().over(old, new) > pl.len().over(old))
        & ~old.is_in(labels.unique().implode())
    )
    found = rows.select(is_a_new_name & (is_same_value | is_renamed)).to_series()
    return is_same | found.fill_null(False)


def _is_shuffled(shown: pl.Series, written: pl.Series) -> bool:
    """Whether the record may have been left out of a sort.

    The classes then differ from it as often as by chance, and yet each is as common as before.
    """
    differs = (shown != written).fill_null(False)
    if differs.sum() < 5:
        return False
    shares = written.drop_nulls().unique_counts() / written.count()
    if 2 * differs.sum() < written.count() * (1 - (shares**2).sum()):
        return False
    unmatched = Counter(shown.filter(differs)) - Counter(written.filter(differs))
    return 3 * unmatched.total() < differs.sum()


def is_of_other_labels(
    record: pl.Series, label: str | None, names: Collection[str], classes: Collection[str]
) -> bool:
    """Whether a record is for another of the columns ``names``, or for none of the ``classes``."""
    ours = as_text(record).drop_nulls().unique().str.extract_groups(_CELL).struct.unnest()
    tags, written = set(ours["tag"].drop_nulls()), set(as_typed(ours["predicted"]).drop_nulls())
    if label is not None and _tag(label) in tags:
        return False
    is_for_another = label is not None and not tags.isdisjoint(map(_tag, names))
    return is_for_another or bool(written and classes and written.isdisjoint(classes))


def read(cells: Sequence[pl.Series], labels: pl.Series) -> Edits | None:
    """Of the ``cells`` of our four columns, those that we did not write.

    None if the record is not that of these rows: it was cleared, or left out of a sort.
    """
    predicted, confidence, review, record = (_filled(as_text(column)) for column in cells)
    ours = record.str.extract_groups(_CELL).struct.unnest()
    number = as_number(confidence.str.replace(r" ?%\s*$", "e-2"))
    recorded = as_number(ours["confidence"]) / 1000
    is_ours = _is_our_confidence(number, recorded)
    written, shown = as_typed(ours["predicted"]), as_typed(predicted)
    n_moved = (~is_ours & number.is_in(recorded.implode())).sum()
    # The confidences show that the rows are in place, unless nearly all are alike.
    n_unusual = recorded.count() - max(recorded.drop_nulls().unique_counts(), default=0)
    in_place = n_moved < 3 and n_unusual >= 5
    if not ours["mark"].count() or (not in_place and _is_shuffled(shown, written)):
        return None
    # A row that the user added has no record either, but then it has no confidence.
    lacks_record = ours["mark"].is_null() & number.is_between(0, 1).fill_null(False)
    is_answer = _is_our_class(shown, written, as_typed(labels)) | lacks_record
    marks = {letter: mark for mark, letter in _LETTERS.items()}
    mark = ours["mark"].replace_strict(marks, default=None, return_dtype=pl.String)
    note = review.str.strip_prefix((mark + "; ").fill_null(""))
    return Edits(
        predicted.set(is_answer, None),
        confidence.set(is_ours | lacks_record, None),
        _filled(note.set(review.str.strip_chars().eq_missing(mark), None)),
        _filled((ours["before"] + ours["after"]).str.strip_chars().fill_null(record)),
        shown.set(~lacks_record, None),
    )
