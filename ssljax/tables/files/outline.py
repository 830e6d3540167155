"""Where the table is on a sheet: its header, and which rows under it are data."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ssljax.inputs.marks import looks_like_a_mark
from ssljax.tables.files.sheet import as_number, is_filled
from ssljax.tables.frames import Columns, as_text, plain_name

TOP_ROWS = 100  # The header is among these.
_MOST_HEADINGS, _MOST_NOTES = 2, 50
_SAMPLE = 500
_SUBTOTAL = r"(?i)^\s*(sub-?total|grand total)\W*$"
_SUMMARY = re.compile(
    r"(totals?|sum|average|avg|mean|median|count|m(in|ax)(imum)?|sd|std)[.:]?|(source|note)s?:.*"
)
_GAP = re.compile(r"none|missing|[-+]?inf|#.+[!?]")


def _header_among(rows: Iterable[Sequence[Any]], wanted: Collection[str]) -> int | None:
    """The first row that names a ``wanted`` column and another, or with none wanted, any two.

    A comment, or one that is far narrower than a later such row, is a line about the table.
    """
    names, widths = {plain_name(name) for name in wanted} - {""}, {}
    comments: set[int] = set()
    for number, row in enumerate(rows):
        filled = [plain_name(cell) for cell in row if cell is not None and str(cell).strip()]
        if len(filled) > 1 and (not names or names.intersection(filled)):
            widths[number] = len(filled)
            comments |= {number} if filled[0].startswith("# ") else set()
    wide = [number for number, width in widths.items() if 2 * width > max(widths.values())]
    return min(wide, key=lambda number: number in comments, default=None)


def find_header(
    rows: Sequence[Sequence[Any]], wanted: Collection[str], *groups: Sequence[int]
) -> tuple[bool, int] | None:
    """Whether the header names a ``wanted`` column, and its place among the ``rows``.

    If ``groups`` of places are given, only those are searched, and earlier groups first.
    """
    for has_names, names in ((True, wanted), (False, ())):
        for places in groups or [range(len(rows))]:
            if (found := _header_among((rows[n] for n in places), names)) is not None:
                return has_names, places[found]
    return None


class _Row(NamedTuple):
    """A row's filled cells, and in the columns of numbers, its numbers and its words.

    A row that ``is_like_others`` shares a word or the form of a code with them, as data does.
    """

    n_filled: int
    n_numbers: int
    n_words: int
    is_summary: bool
    is_like_others: bool

    def is_heading(self) -> bool:
        """Whether words stand where the numbers should, as in a line of units."""
        has_words = self.n_words > 1 or 2 * self.n_words > self.n_filled
        return has_words and not (self.n_numbers or self.is_like_others)

    def is_note(self, usual: float, *, has_numbers: bool, is_apart: bool) -> bool:
        """Whether a last row is no data, where a row of data fills ``usual`` cells."""
        if self.is_like_others:
            return False
        is_thin, is_bare = self.n_filled < usual, 2 * self.n_filled < usual
        if self.is_heading() or self.is_summary:
            return True
        if is_apart:
            return is_bare or (is_thin and not self.n_numbers)
        return has_numbers and is_bare and not self.n_numbers


def _holds_number(text: pl.Series) -> np.ndarray:
    """True for 12, $5, 12 kg and dates; not for "m2" or a sentence."""
    found = text.str.contains(r"(?:^|[^\pL\d^])\d") & (text.str.count_matches(r"\pL") <= 5)
    return found.fill_null(False).to_numpy()


def _numeric(features: Columns, rows: np.ndarray) -> list[str]:
    """The columns that mostly hold numbers."""
    sample = rows[:: max(1, len(rows) // _SAMPLE)]
    texts = ((name, as_text(column[sample])) for name, column in features.items())
    return [
        n for n, text in texts if _holds_number(text).sum() > max(2, 0.6 * is_filled(text).sum())
    ]


def _is_usual(text: pl.Series, row: int) -> bool:
    """Whether a cell is a value that others have too, or a code such as P040 among P001, P002."""
    if looks_like_a_mark(cell := text[row]):
        return False
    forms = text.gather_every(max(1, len(text) // _SAMPLE)).str.replace_all(r"\d+", "0")
    form = re.sub(r"\d+", "0", cell)
    return (text == cell).sum() > 2 or (form != cell and 2 * (forms == form).sum() > len(forms))


def _describe_row(features: Columns, numeric: list[str], row: int) -> _Row:
    cells = {
        n: plain_name(as_text(column[row : row + 1])[0] or "") for n, column in features.items()
    }
    filled = [cell for cell in cells.values() if cell and not looks_like_a_mark(cell)]
    text = pl.Series([cells[name] for name in numeric if cells[name]], dtype=pl.String)
    is_number = _holds_number(text)
    words = [c for c in text.filter(~is_number) if not (looks_like_a_mark(c) or _GAP.fullmatch(c))]
    texts = (
        c for n, c in features.items() if n not in numeric and c.dtype == pl.String and cells[n]
    )
    is_like_others = any(_is_usual(column, row) for column in texts)
    is_summary = any(map(_SUMMARY.fullmatch, filled[:1]))
    return _Row(len(filled), is_number.sum(), len(words), is_summary, is_like_others)


def _adds_up(columns: Iterable[pl.Series], above: np.ndarray, row: int) -> bool:
    """Whether most numbers of a row are the sums of their columns: totals, in any language."""
    is_sum = []
    for column in columns:
        values = as_number(column).to_numpy()
        if np.isfinite(values[row]):
            parts = values[above][np.isfinite(values[above])]
            is_sum.append((parts > 0).sum() > 3 and np.isclose(parts.sum(), values[row], 1e-4, 0))
    return 2 * sum(is_sum) > len(is_sum)


def _without_edges(
    features: Columns, rows: np.ndarray, usual: float, sure: np.ndarray
) -> np.ndarray:
    """``rows`` without the headings at their top and the notes at their end."""
    numeric = _numeric(features, rows)
    start, stop = 0, len(rows)
    while start < min(_MOST_HEADINGS, stop) and not sure[rows[start]]:
        if not _describe_row(features, numeric, int(rows[start])).is_heading():
            break
        start += 1
    # Notes may be parted from the table by an empty row. So may groups of data, but they are long.
    parted = np.flatnonzero(np.diff(rows) > 1) + 1
    parted = parted[parted >= max(stop - _MOST_NOTES, stop / 2)]
    while stop > max(start + 1, len(rows) - _MOST_NOTES) and not sure[row := int(rows[stop - 1])]:
        is_apart = bool((parted < stop).any())
        last = _describe_row(features, numeric, row)
        if not (
            last.is_note(usual, has_numbers=bool(numeric), is_apart=is_apart)
            or _adds_up((features[name] for name in numeric), rows[start : stop - 1], row)
        ):
            break
        stop -= 1
    return rows[start:stop]


def data_rows(columns: Columns, label: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The rows of data, and the rows of headings, units, totals or notes. Empty ones are neither.

    A row is always data if its label is also that of another row of data.
    """
    features = {name: column for name, column in columns.items() if name != label}
    n_filled = sum(map(is_filled, features.values()), np.zeros(len(next(iter(columns.values())))))
    is_data, is_labelled, sure = n_filled > 0, *np.zeros((2, len(n_filled)), bool)
    for column in list(features.values())[:2]:
        if column.dtype == pl.String:
            is_data &= ~column.str.contains(_SUBTOTAL).fill_null(False).to_numpy()
    if label is not None and features:
        labels = as_text(columns[label]).str.strip_chars()
        name, first = next(iter(features.items()))
        # Where two files were joined, the header stands again.
        is_data &= ~(labels.eq_missing(label.strip()) & as_text(first).eq_missing(name)).to_numpy()
        is_labelled = is_filled(labels)
        n_alike = pl.DataFrame({"label": labels, "is_data": is_data}).select(
            pl.col("is_data").sum().over("label")
        )
        sure = is_labelled & (n_alike.to_series().to_numpy() > is_data)
    rows = np.flatnonzero(is_data | sure)
    if len(rows):
        rows = _without_edges(features, rows, float(np.median(n_filled[rows])), sure)
    return rows, np.setdiff1d(
        np.flatnonzero((n_filled > 0) | is_labelled), rows, assume_unique=True
    )
