"""Numbers as people type them: 1,234.5, 1.234,5, R$ 12, (12), 12 kg. Cells are in lower case."""

import re
from collections import Counter

import polars as pl

from ssljax.storage.hashes import hash_of
from ssljax.tables import locales

_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"  # Between thousands, whatever the decimal mark.
_DIGITS = rf"(?:^[.,]|[0-9])(?:[0-9.,{_SPACERS}]*[0-9])?(?:e[-+]?[0-9]+)?"
_MINUS = "-\N{MINUS SIGN}\N{EN DASH}"
_SHAPE = re.compile(
    rf"(?P<before>[^\d#]*)#(?:[.,][{_MINUS}]?)?(?P<after>(?:[^\d#]*[^\W\d][23])?[^\d#]*)"
)
_UNIT = re.compile(r"(?:[%°]|[^\W\d_]).{0,7}")


def _digits_and_shapes(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's digits, and its shape, such as "-$#". A column has few shapes."""
    if text.str.contains(r"[^0-9][.,][0-9]").any():  # $.50 is a half, and Rs.50 is fifty.
        text = text.str.replace(r"([-+(\p{Sc} ])([.,][0-9])", "${1}0$2")
    return text.str.extract(_DIGITS, 0), text.str.replace(_DIGITS, "#")


def _affixes(shape: str) -> tuple[float, str, str] | None:
    """The sign, and the words before and after the digits. None if it is no number's shape."""
    if not (match := _SHAPE.fullmatch(shape)):
        return None
    marks = "".join(mark for mark in "".join(match.groups()) if mark in _MINUS + "+()")
    if marks not in ("", "+", "()", *_MINUS) or "+" in match["after"]:
        return None
    before, after = (side.strip(_MINUS + "+(). ") for side in match.groups())
    return 1.0 if marks in ("", "+") else -1.0, before, after


def _is_plain(affix: str) -> bool:
    """Whether it may stand by a number in any column."""
    return all(word == "%" or locales.is_plainly_currency(word) for word in affix.split())


def _sign(shape: str, unit: str) -> float | None:
    if not (found := _affixes(shape)):
        return None
    sign, *affixes = found
    return sign if all(hash_of(one) == unit or _is_plain(one) for one in affixes) else None


def unit_of(text: pl.Series) -> str:
    """The hash of the word, such as kg or Rp, that stands by most of the numbers, if one does."""
    if not text.str.contains(r"[^-+0-9.,]").any():
        return ""
    digits, shapes = _digits_and_shapes(text.drop_nulls())
    counts: Counter[tuple[str, bool]] = Counter()
    for shape, count in shapes.alias("shape").value_counts().iter_rows():
        _, before, after = _affixes(shape) or (0, "", "")
        counts.update({(before, True): count, (after, False): count})
    common = (one for one, n in counts.items() if 2 * n > len(shapes) and not _is_plain(one[0]))
    word, is_before = min(common, default=("", False))
    if is_before:  # Most words before a number make a code of it: A12, Room 12, K-9.
        has_cents = digits.str.contains(r"[.,][0-9]{2}").any()
        is_apart = shapes.str.contains(r"[^\p{L}\p{Pd}]#").any() and digits.n_unique() >= 10
        is_likely = (has_cents and len(word) < 6) or (is_apart and len(word) < 4)
        is_unit = locales.has_sign(word) or (is_likely and locales.is_currency_somewhere(word))
    else:
        is_unit = bool(_UNIT.fullmatch(word) or (word and locales.has_sign(word)))
    return hash_of(word) if is_unit else ""


def _value(digits: pl.Series, point: str, other: str) -> pl.Series:
    mark = f"[{other}{_SPACERS}]"
    grouped = rf"^[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}}(?:[{point}]\d*)?$"
    digits = digits.str.replace_all(mark, "").zip_with(digits.str.contains(grouped), digits)
    return digits.str.replace_many([point, other], [".", "!"]).cast(pl.Float64, strict=False)


def read(text: pl.Series, unit: str, decimal: str) -> pl.Series:
    """With this decimal mark. ``unit`` is as ``unit_of`` gives it."""
    digits, shapes = _digits_and_shapes(text)
    signs = {shape: _sign(shape, unit) for shape in shapes.drop_nulls().unique()}
    sign = shapes.replace_strict(signs, default=None, return_dtype=pl.Float64)
    return _value(digits, decimal, "," if decimal == "." else ".") * sign
