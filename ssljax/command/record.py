"""The column that records what we wrote in each row, so that a later run sees what the user typed.

A cell is ``[930 s 1f3 cat]``: the confidence in thousandths, a letter for the mark, a hash of the
name of the labels' column, and the class. It stays with its row through a sort, and no spreadsheet
takes it for a number, a date or a formula.
"""

import zlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from ssljax.command.answers import MARKS
from ssljax.command.labels import as_typed
from ssljax.tables.files.sheet import as_text
from ssljax.tables.frames import plain_name

_CELL = (
    r"(?s)^(?<before>.*?)\[(?<confidence>\d{1,4}|-) (?<mark>[a-z-]) (?<tag>[0-9a-f]{3}|-) "
    r"(?<predicted>.*)\](?<after>.*)$"
)
_LETTERS = {mark: mark[0] for mark in MARKS}
_ROUNDING = 0.0051  # A spreadsheet may save two decimals, or whole percent.


class Typed(NamedTuple):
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
    return (
        "["
        + thousandths
        + " "
        + letter
        + f" {_tag(label)} "
        + as_text(predicted).fill_null("")
        + "]"
    )


def _filled(text: pl.Series) -> pl.Series:
    return text.set(~text.str.contains(r"\S").fill_null(False), None)


def _number(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars().str.replace(",", ".", literal=True)
    return text.str.replace(r" ?%$", "e-2").cast(pl.Float64, strict=False)


def _is_renamed(written: pl.Series, shown: pl.Series, labels: pl.Series) -> pl.Series:
    """Where a class changed in all its cells at once, which corrects no row.

    The user may have replaced its name everywhere, or a spreadsheet has made 7 of 007.
    """
    rows = pl.DataFrame({"written": written, "shown": shown, "label": labels})
    old, new = pl.col("written"), pl.col("shown")
    is_same_value = (old.cast(pl.Float64, strict=False) == new.cast(pl.Float64, strict=False)) | (
        (old == new.str.to_lowercase()) & old.is_in(["true", "false"])
    )
    in_labels_too = (new == pl.col("label")).any().over(old) & ~old.is_in(labels.unique().implode())
    everywhere = (new.drop_nulls().n_unique().over(old) == 1) & (pl.len().over(old) > 1)
    return rows.select(everywhere & (is_same_value | in_labels_too)).to_series().fill_null(False)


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


def read(cells: Sequence[pl.Series], labels: pl.Series) -> Typed | None:
    """Of the ``cells`` of our four columns, those that we did not write.

    None if the record is not that of these rows: it was cleared, or left out of a sort.
    """
    predicted, confidence, review, record = (_filled(as_text(column)) for column in cells)
    ours = record.str.extract_groups(_CELL).struct.unnest()
    number, recorded = _number(confidence), ours["confidence"].cast(pl.Float64, strict=False) / 1000
    is_ours = ((number - recorded).abs() <= _ROUNDING).fill_null(False)
    could_differ = number.is_between(_ROUNDING, 1 - _ROUNDING) & recorded.is_not_null()
    if not ours["mark"].count() or (could_differ & ~is_ours).sum() > max(4, could_differ.sum() / 2):
        return None
    # A row that the user added has no record either, but then it has no confidence.
    lacks_record = ours["mark"].is_null() & number.is_between(0, 1).fill_null(False)

    written, shown = as_typed(ours["predicted"]), as_typed(predicted)
    is_answer = shown.eq_missing(written) | lacks_record
    if not is_answer.all():
        is_answer |= _is_renamed(written, shown, as_typed(labels))
    marks = {letter: mark for mark, letter in _LETTERS.items()}
    mark = ours["mark"].replace_strict(marks, default=None, return_dtype=pl.String)
    note = review.str.strip_prefix((mark + "; ").fill_null(""))
    return Typed(
        predicted.set(is_answer, None),
        confidence.set(is_ours | lacks_record, None),
        _filled(note.set(review.str.strip_chars().eq_missing(mark), None)),
        _filled((ours["before"] + ours["after"]).str.strip_chars().fill_null(record)),
        shown.set(~lacks_record, None),
    )
