"""CSV and TSV. Every cell is text, and is written back with the file's own conventions."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import charset_normalizer
import polars as pl

from ssljax.exceptions import TableReadingWarning, warn
from ssljax.tables.files.sheet import TOP_ROWS, Sheet, header_among, require_room
from ssljax.tables.frames import distinct_names

_BYTES_PER_BYTE = 20  # The cells, their features, and the fit.
_BATCH = 1000  # Rows held as Python objects at once.
_SEPARATORS = ",;\t|"
# A table has too few words to tell one old code page from another.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FORMULA = r"^([=@\t\r].|[-+].*[^-+\d.,])"


class Style(NamedTuple):
    """How a text file was saved."""

    separator: str = ","
    encoding: str = "utf_8"
    line_end: str = "\n"


def _encoding_of(data: bytes, path: Path) -> str:
    found = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    if found is None:
        raise ValueError(f"{path} is not text in a usual encoding. Name its --encoding.")
    return "utf_8_sig" if found.bom and found.encoding == "utf_8" else found.encoding


def _separator_of(lines: list[str], wanted: Collection[str], path: Path) -> str:
    """A title would mislead the sniffer, so it starts at the header."""
    start = header_among((re.split(f'["{_SEPARATORS}]', line) for line in lines), wanted) or 0
    candidates = "".join(one for one in _SEPARATORS if one in lines[start])
    if len(candidates) < 2:
        return candidates or ","
    try:
        return csv.Sniffer().sniff("".join(lines[start:])[:20_000], candidates).delimiter
    except csv.Error:
        raise ValueError(
            f"Cannot tell what separates the cells of {path}. Name it with --separator."
        ) from None


def _squared(rows: Iterator[list[str]], width: int, first: int) -> Iterator[list[str]]:
    """Rows as wide as the header. ``first`` is the number that a spreadsheet gives the first."""
    short = []
    for number, row in enumerate(rows, first):
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise ValueError(
                    f"Row {number} has {len(row)} cells, and the header {width}. Put quotes around "
                    "a cell that holds the separator, or name another with --separator."
                )
            if len(row) < width and "".join(row).strip():
                short.append(number)
            row = (row + [""] * width)[:width]
        yield row
    if short:
        warn(
            f"{len(short)} rows have fewer cells than the header, first row {short[0]}. Their last "
            "cells are taken to be empty.",
            TableReadingWarning,
        )


def _cells(rows: Iterator[list[str]], names: list[str]) -> pl.DataFrame:
    schema = dict.fromkeys(names, pl.String)
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH)):
        batches.append(pl.DataFrame(list(zip(*batch, strict=True)), schema, orient="col"))
    return pl.concat(batches).rechunk()


def read(
    path: Path, wanted: Collection[str], *, separator: str | None, encoding: str | None
) -> Sheet:
    """The table under the first row that names a ``wanted`` column."""
    require_room(path, _BYTES_PER_BYTE * path.stat().st_size)
    data = path.read_bytes()
    encoding = encoding or _encoding_of(data, path)
    csv.field_size_limit(2**31 - 1)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        lines = list(islice(text, TOP_ROWS))
        if not "".join(lines).strip():
            raise ValueError(f"{path} is empty.")
        lines[0] = lines[0].removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
        separator = separator or _separator_of(lines, wanted, path)
        # Spaces are kept as typed, unless they stand before a cell's opening quote.
        spaced = bool(re.search(f'{re.escape(separator)} +"[^"]'.encode(), data))
        reader = csv.reader(
            chain(lines, text), delimiter=separator, skipinitialspace=spaced, strict=True
        )
        top = list(islice(reader, TOP_ROWS))
        place = header_among(top, wanted) or 0
        header = top[place]
        rows = _squared(chain(top[place + 1 :], reader), len(header), place + 2)
        cells = _cells(rows, distinct_names(header))
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"Cannot read {path} ({error}). Name its --encoding.") from None
    except csv.Error as error:
        raise ValueError(
            f"{path} has a stray or unclosed quote, at or before line {reader.line_num} ({error})."
        ) from None
    style = Style(separator, encoding, "\r\n" if lines[0].endswith("\r\n") else "\n")
    note = ["taken as Windows-1252 (see --encoding)"] if encoding == "cp1252" else []
    return Sheet(cells, header, top[:place], style, note)


def _as_typed(column: pl.Series, separator: str) -> pl.Series:
    """One of our columns, as the spreadsheet that saved the file should find it."""
    if column.dtype == pl.String:  # The apostrophe keeps a label from running as a formula.
        return column.str.replace(_FORMULA, "'$1")
    if column.dtype.is_float() and separator == ";":
        return column.cast(pl.String).str.replace(".", ",", literal=True)
    return column


def write(sheet: Sheet, added: Sequence[pl.Series], file: BinaryIO, *, tabs: bool) -> None:
    """Write the sheet and the ``added`` columns, in the style of its own file if it had one."""
    style = sheet.origin if isinstance(sheet.origin, Style) else Style()
    separator = "\t" if tabs else style.separator
    header, cells = sheet.extended([_as_typed(column, separator) for column in added])
    # The writer may quote a line break only if it is part of the line end.
    has_returns = cells.select(pl.any_horizontal(False, pl.col(pl.String).str.contains("\r").any()))
    line_end = "\r\n" if has_returns.item() else style.line_end
    text = io.TextIOWrapper(file, style.encoding, newline="")
    try:
        writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
        writer.writerows([*sheet.above, header])
        writer.writerows(cells.iter_rows())
    except UnicodeError as error:
        raise ValueError(
            f"A label cannot be written in the input's encoding ({error}). Save it as UTF-8."
        ) from None
    finally:
        text.detach()
