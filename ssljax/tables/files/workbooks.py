"""Excel's xlsx. A workbook is written back with its formats, formulas and other sheets."""

import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from ssljax.exceptions import TableReadingWarning, warn
from ssljax.tables.files.sheet import TOP_ROWS, Sheet, header_among, require_room
from ssljax.tables.frames import distinct_names, series_of

try:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.worksheet.worksheet import Worksheet
except ImportError:
    raise ImportError('xlsx files need openpyxl: pip install "ssljax[xlsx]".') from None

_BYTES_PER_BYTE = 20  # Of the unpacked XML.
_BYTES_PER_CELL = 400
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
# Text that a number would show again digit for digit: not 007, 1.50 or a card's 16 digits.
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])", re.ASCII)


def _series(cells: Sequence[Any]) -> pl.Series:
    filled = [cell for cell in cells if cell is not None]
    if filled and all(type(cell) is datetime for cell in filled):
        has_times = any(cell.time() != time() for cell in filled)
        return pl.Series(cells).cast(pl.Datetime if has_times else pl.Date)
    if {type(cell) for cell in filled} in ({int}, {bool}, {time}, {timedelta}):
        return pl.Series(cells)
    return series_of(cells)


def _values(page: Any, path: Path) -> list[tuple]:
    """A page's rows, with each formula's last result."""
    require_room(path, _BYTES_PER_CELL * page.max_row * page.max_column)
    formulas = [cell for row in page.iter_rows() for cell in row if cell.data_type == "f"]
    if not formulas:
        return list(page.values)
    results = openpyxl.load_workbook(path, data_only=True)[page.title]
    if all(results[cell.coordinate].value is None for cell in formulas):
        warn(
            f"The formulas of {path}, such as {formulas[0].coordinate}, have no stored results, "
            "and are read as empty. Open it in a spreadsheet, and save it.",
            TableReadingWarning,
        )
    return list(results.values)


def read(path: Path, wanted: Collection[str]) -> Sheet:
    """The table on the first page whose header names a ``wanted`` column."""
    try:
        with zipfile.ZipFile(path) as archive:
            require_room(path, _BYTES_PER_BYTE * sum(part.file_size for part in archive.infolist()))
        book = openpyxl.load_workbook(path, rich_text=False)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not a whole xlsx workbook ({error}).") from None
    places = (
        (
            page,
            header_among(page.iter_rows(1, min(page.max_row, TOP_ROWS), values_only=True), names),
        )
        for names in (wanted, ())
        for page in book.worksheets
    )
    page, place = next(((page, n) for page, n in places if n is not None), (None, 0))
    if page is None:
        raise ValueError(f"{path} has no table with two columns or more.")
    rows = _values(page, path)
    header = ["" if cell is None else cell for cell in rows[place]]
    columns = (_series([row[n] for row in rows[place + 1 :]]) for n in range(len(header)))
    cells = pl.DataFrame(dict(zip(distinct_names(header), columns, strict=True)))
    note = [f"sheet {page.title!r}"] if len(book.worksheets) > 1 else []
    return Sheet(cells, header, rows[:place], page, note)


def _put(page: Any, row: int, column: int, value: Any) -> None:
    cell = page.cell(row, column)
    is_foreign = not isinstance(value, int | float | date | time | timedelta | None)
    if is_foreign or getattr(value, "tzinfo", None):
        value = str(value)
        if len(value) > _LONGEST_TEXT or ILLEGAL_CHARACTERS_RE.search(value):
            raise ValueError(
                f"xlsx cannot hold cell {cell.coordinate}, which has a control character or over "
                f"{_LONGEST_TEXT:,} characters. Write CSV or Parquet."
            )
        cell.value = value or None
        cell.data_type = "s" if value else "n"  # Also =1+1, which would become a formula.
    else:
        cell.value = str(value) if isinstance(value, int) and abs(value) >= 1e15 else value


def check_size(sheet: Sheet, path: Path) -> None:
    """Refuse a table that no workbook holds."""
    n_rows, n_columns = len(sheet.above) + 1 + sheet.cells.height, sheet.cells.width + 3
    if n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise ValueError(
            f"xlsx holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, not {n_rows:,} and "
            f"{n_columns:,}. Write CSV or Parquet."
        )
    require_room(path, _BYTES_PER_CELL * n_rows * n_columns)


def _new_page(sheet: Sheet) -> Any:
    page = openpyxl.Workbook().active
    for row, cells in enumerate([*sheet.above, sheet.header], 1):
        for column, value in enumerate(cells, 1):
            _put(page, row, column, value)
    is_untyped = sheet.origin is not None  # In a text file, numbers are text too.
    for row, cells in enumerate(sheet.cells.iter_rows(), len(sheet.above) + 2):
        for column, value in enumerate(cells, 1):
            if is_untyped and _PLAIN_NUMBER.fullmatch(value):
                value = float(value) if "." in value else int(value)
            _put(page, row, column, value)
    return page


def write(sheet: Sheet, added: Sequence[pl.Series], file: BinaryIO) -> None:
    """Write the ``added`` columns into the sheet's own workbook, or into a new one."""
    page = sheet.origin if isinstance(sheet.origin, Worksheet) else _new_page(sheet)
    cells = sheet.extended(added)[1]
    for name in (column.name for column in added):
        column = cells.get_column_index(name) + 1
        for row, value in enumerate([name, *cells[name]], len(sheet.above) + 1):
            _put(page, row, column, value)
    page.parent.save(file)
