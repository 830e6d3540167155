"""Cells as people type them, to numbers and instants. A cell that cannot be read is null."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from ssljax.exceptions import TableReadingWarning, warn

GAPS = ("", "?", "n/a", "na", "#n/a", "<na>", "nan", "nat", "null", "\\n")
# Among numbers or dates these are gaps too. Among words they may be a category.
_NO_VALUE = (
    r"^(?:[-.?*_\p{Pd}]+|none|nil|unknown|missing|n\.a\.?|n\.?d\.?|[-+]?inf(?:inity)?|#.+[!?])$"
)
_BOOLEANS = dict.fromkeys(("true", "yes", "t", "y", "1"), "true")
_BOOLEANS |= dict.fromkeys(("false", "no", "f", "n", "0"), "false")

_UNIT = r"^[-+(]?[\d.,' ]*\d ?([%°\p{L}][\p{L}/²³23]{0,7})$"
_CLOCK = (
    r"^(?<day>.*?)(?:(?:^|t|,? )(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?<sign>[-+])(?<east>\d\d):?(?<more>\d\d)?)?)?$"
)
# A day's fields, once single spaces part them: what they look like, and how to read them.
_DAYS = {
    r"^\d{4} \d\d? \d\d?$": "%Y %m %d",
    r"^\d\d? \d\d? \d{4}$": "{order} %Y",
    r"^\d\d? \d\d? \d\d$": "{order} %y",
    r"^\d\d? [a-z]+ \d{4}$": "%d %B %Y",
    r"^\d\d? [a-z]+ \d\d$": "%d %B %y",
    r"^[a-z]+ \d\d? \d{4}$": "%B %d %Y",
}


class Habits(NamedTuple):
    """How a table writes what could be read in two ways. None: nothing in it says."""

    decimal: str | None = None
    day_first: bool | None = None

    def otherwise(self, other: "Habits") -> "Habits":
        """These habits, and the ``other``'s where these are unknown."""
        decimal = self.decimal or other.decimal
        return Habits(decimal, other.day_first if self.day_first is None else self.day_first)


def tidy(column: pl.Series) -> pl.Series:
    """Numbers as finite float64, dates as they are, and all else as text in one spelling."""
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if column.dtype.is_numeric():
        values = column.cast(pl.Float64)
        return values.set(~values.is_finite().fill_null(False), None)
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        column = pl.Series(column.name, [None if c is None else str(c) for c in column], pl.String)
    text = column.cast(pl.String)
    # Rewriting is slow, and few columns need it.
    if text.str.len_bytes().sum() != text.str.len_chars().sum():
        text = text.str.normalize("NFKC")
    text = text.str.to_lowercase().str.strip_chars()
    if text.str.contains("  ", literal=True).any():
        text = text.str.replace_all("  +", " ")
    if text.str.ends_with(".0").any():  # pandas writes 12 so, once its column has a gap.
        text = text.str.replace(r"^(-?\d+)\.0$", "$1")
    return text.set(text.is_in(GAPS).fill_null(False), None)


def as_text(column: pl.Series) -> pl.Series:
    """A tidy column of any type as text."""
    return column if column.dtype == pl.String else tidy(column.cast(pl.String))


def with_value(text: pl.Series) -> pl.Series:
    """Which cells would be lost if they could not be read as a number or a date."""
    return (~text.str.contains(_NO_VALUE)).fill_null(False)


def booleans(text: pl.Series) -> pl.Series:
    """Yes and no, in any usual spelling, as "true" and "false"."""
    return text.replace_strict(_BOOLEANS, default=None, return_dtype=pl.String)


def unit_of(text: pl.Series) -> str:
    """What follows the numbers, as in 12 kg, if only one thing does and most cells have it."""
    units = text.str.extract(_UNIT).drop_nulls()
    return units[0] if units.n_unique() == 1 and 2 * len(units) > text.count() else ""


def _number_readings(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """With a decimal point, and with a decimal comma."""
    bare = text.str.replace_all(r" ?[\p{Sc}%] ?", "").str.replace("\N{MINUS SIGN}", "-")
    bare = bare.str.replace(r"^\((.+)\)$|^(.*\d)-$", "-$1$2")

    def read(point: str, other: str) -> pl.Series:
        mark = f"[{other} '\N{RIGHT SINGLE QUOTATION MARK}]"
        grouped = rf"^[-+]?[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}}(?:[{point}]\d*)?$"
        digits = bare.str.replace_all(mark, "").zip_with(bare.str.contains(grouped), bare)
        digits = digits.str.replace_many([point, other], [".", "!"])
        return tidy(digits.cast(pl.Float64, strict=False))

    return read(".", ","), read(",", ".")


def _day_readings(days: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Seconds since 1970, with the month before the day, and with the day first."""
    fields = (
        pl.first()
        .str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace_all(r"[-/., 年月日]+", " ")
        .str.strip_chars()
        .str.replace(r"\bsept\b", "sep")
        .str.replace(r"^((?:19|20)\d\d \d\d)$", "$1 1")  # A month stands for its first day.
        .str.replace(r"^([a-z]+ \d{4})$", "1 $1")
    )
    parted = days.to_frame("day").select(fields, has_dots=pl.first().str.contains(r"\d\.\d"))
    day = pl.col("day")

    def read(order: str) -> pl.Expr:
        forms = (
            pl.when(day.str.contains(shape)).then(
                day.str.to_date(form.format(order=order), strict=False)
            )
            for shape, form in _DAYS.items()
        )
        return pl.coalesce(forms).dt.epoch("s").cast(pl.Float64)

    # Nobody writes the month first between dots.
    month_first = pl.when("has_dots").then(read("%d %m")).otherwise(read("%m %d"))
    both = parted.select(a=month_first, b=read("%d %m"))
    return both["a"], both["b"]


def _favours_second(first: pl.Series, second: pl.Series) -> bool | None:
    """Which of two readings alone can read some cell; None if both do, or neither."""
    only_first = (first.is_not_null() & second.is_null()).any()
    only_second = (second.is_not_null() & first.is_null()).any()
    return None if only_first == only_second else only_second


def _settle(
    text: pl.Series, readings: tuple[pl.Series, pl.Series], habit: bool | None, doubt: str
) -> pl.Series:
    """The reading that the column's own cells favour, or else the table's ``habit``."""
    first, second = readings
    choice = _favours_second(first, second)
    choice = habit if choice is None else choice
    if choice is None and len(unclear := text.filter(first != second)):
        warn(f"Column {text.name!r}: {unclear.min()!r} {doubt}", TableReadingWarning)
    return second.fill_null(first) if choice else first.fill_null(second)


def numbers(text: pl.Series, habits: Habits, unit: str) -> pl.Series:
    """Also 1,234.5 and 1.234,5, with a currency or the ``unit``, and (12) for -12."""
    if unit:
        text = text.str.strip_suffix(unit).str.strip_chars()
    plain = text.cast(pl.Float64, strict=False)
    is_plain = plain.null_count() == text.null_count()
    if is_plain and (habits.decimal == "." or not text.str.contains(".", literal=True).any()):
        return tidy(plain)
    doubt = (
        "is read with a decimal point, and commas between thousands. If the table has decimal "
        'commas, give decimal="," (--decimal ,); if not, decimal="." (--decimal .).'
    )
    habit = None if habits.decimal is None else habits.decimal == ","
    return _settle(text, _number_readings(text), habit, doubt).alias(text.name)


def instants(text: pl.Series, habits: Habits) -> pl.Series:
    """Seconds since 1970, in UTC if a cell has an offset. A time alone falls on the first day."""
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    days = parts["day"].unique().drop_nulls().alias(text.name)
    doubt = (
        "is read with the month first. If the day comes first, give day_first=True (--day-first); "
        "if not, day_first=False (--no-day-first)."
    )
    midnights = _settle(days, _day_readings(days), habits.day_first, doubt)
    midnights = midnights.set(days == "", 0)

    def field(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    of_twelve = field("hour") % 12 + 12 * (pl.col("half") == "pm")
    hour = pl.coalesce(of_twelve, field("hour"))
    offset = (60 * field("east") + field("more")) * pl.when(sign="-").then(-1).otherwise(1)
    midnight = pl.col("day").replace_strict(days, midnights, default=None, return_dtype=pl.Float64)
    seconds = midnight + 60 * (60 * hour + field("minute") - offset) + field("second")
    return parts.select(seconds.alias(text.name)).to_series()


def sample_of(column: pl.Series) -> pl.Series:
    """Enough filled cells to tell what the column holds."""
    filled = column.drop_nulls()
    return filled if len(filled) <= 3000 else filled.sample(3000, seed=0)


def habits_of(columns: Iterable[pl.Series]) -> Habits:
    """What the cells that can be read in only one way say about the rest."""
    texts = [sample_of(column).alias("") for column in columns if column.dtype == pl.String]
    if not texts:
        return Habits()
    text = pl.concat(texts).unique()
    text = text.filter(text.str.contains(r"\d[-/.,]\d") & (text.str.len_bytes() < 40))
    comma = _favours_second(*_number_readings(text))
    days = text.filter(text.str.contains(r"^\d\d?[-/]")).str.extract(_CLOCK, 1)
    return Habits(None if comma is None else ".,"[comma], _favours_second(*_day_readings(days)))
