"""A column whose cells are embeddings. They keep their shape, and count as one column."""

from typing import Any

import numpy as np
import polars as pl

from ssljax.tables import cells
from ssljax.tables.features import Features, Learned, apart

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf)|nan|NaN|None|null"
_PRINTED = rf"^\[[\s,]*(?:(?:{_NUMBER}|\.\.\.)(?:[\s,]+|\]$))*\]?$"  # As Python or NumPy prints it.
_BLOCK = 10_000


def _refusal(column: pl.Series, row: Any, fault: str) -> ValueError:
    return ValueError(
        f"Column {column.name!r} is read as vectors, but row {row} (counting from 0) {fault}. "
        "Correct it, or leave the column out with ignore= (--ignore)."
    )


def _numbers_in(cell: Any) -> np.ndarray | None:
    """None if it is no list of numbers."""
    try:
        found = np.asarray(cell, np.float64)
    except (TypeError, ValueError):
        return None
    found = found[0] if found.shape[:-1] == (1,) else found  # As an encoder gives one text's.
    is_text = found.size and isinstance(cell[0], str) if found.ndim == 1 else True
    return None if is_text else found


def _of_objects(column: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    found = [np.empty(0) if cell is None else _numbers_in(cell) for cell in column.to_list()]
    if others := [row for row, numbers in enumerate(found) if numbers is None]:
        raise _refusal(column, others[0], "is no list of numbers")
    rows: Any = found
    return np.concatenate(rows), np.array(list(map(len, rows)))


def _of_lists(column: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    lists = column.arr.to_list() if column.dtype == pl.Array else column
    lengths = lists.list.len().fill_null(0).to_numpy()
    return lists.filter(lengths > 0).explode().to_numpy(), lengths


def _of_text(column: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    text = cells.folded(cells.cleaned_text(cells.cleaned(column)))
    if (is_other := ~text.str.contains(f"(?i){_PRINTED}")).any():
        raise _refusal(column, is_other.arg_max(), "is no list of numbers")
    if (is_cut := text.str.contains("...", literal=True) | ~text.str.ends_with("]")).any():
        raise _refusal(column, is_cut.arg_max(), "was cut short when it was saved as text")
    return _of_lists(text.str.extract_all(f"(?i){_NUMBER}").cast(pl.List(pl.Float32), strict=False))


def _flat(column: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """All the numbers, and how many each cell has."""
    if column.dtype == pl.Object:
        return _of_objects(column)
    inner = getattr(column.dtype, "inner", pl.String())
    return _of_lists(column) if inner.is_float() or inner.is_integer() else _of_text(column)


def are_vectors(column: pl.Series) -> bool:
    """Whether the cells are lists of numbers. Whole numbers in lists of any length are codes."""
    is_printed = column.dtype == pl.String and column.str.contains("[", literal=True).any()
    if not (is_printed or column.dtype.is_nested() or column.dtype == pl.Object):
        return False
    sample = column.drop_nulls().sample(min(100, column.count()), seed=0)
    if sample.dtype == pl.Object:
        lists = [found for found in map(_numbers_in, sample.to_list()) if found is not None]
    elif sample.dtype == pl.String:
        sample = sample.filter(cells.folded(sample.str.strip_chars()).is_not_null())
        printed = sample.filter(sample.str.strip_chars().str.contains(_PRINTED))
        lists = printed.str.extract_all(_NUMBER).cast(pl.List(pl.Float64), strict=False).to_list()
    else:
        inner = getattr(column.dtype, "inner", pl.String())
        lists = sample.to_list() if inner.is_float() or inner.is_integer() else []
    lengths = np.bincount([len(one) for one in lists if len(one)], minlength=1)
    if len(lists) < 0.9 * len(sample) or lengths.argmax() < 2:
        return False
    is_even = lengths.max() >= 0.9 * lengths.sum()
    return bool(is_even or np.any(np.concatenate(lists).astype(float) % 1 > 0))


def read_vectors(column: pl.Series, width: int | None = None) -> np.ndarray:
    """[N, width], with NaN in a gap. Without a ``width``, the commonest length is the right one."""
    numbers, lengths = _flat(column)
    usual = width or np.bincount(lengths, lengths > 0).argmax()
    if len(odd := np.flatnonzero((lengths != usual) & (lengths > 0))):
        others = "the training rows" if width else "most"
        raise _refusal(column, odd[0], f"has {lengths[odd[0]]} numbers, and {others} have {usual}")
    vectors = np.full((len(lengths), usual), np.nan, np.float32)
    with np.errstate(over="ignore"):
        vectors[lengths > 0] = numbers.reshape(np.count_nonzero(lengths), usual)
    vectors[np.isinf(vectors)] = np.nan
    return vectors


def learn_vector(vectors: np.ndarray) -> Learned:
    """The centre, and the usual distance from it. A few wild rows must not shrink the others."""
    is_gap = np.isnan(vectors).all(axis=1)
    filled = np.flatnonzero(~is_gap)
    sample = np.ma.masked_invalid(vectors[filled[:: -(-len(filled) // _BLOCK) or 1]]).astype(float)
    center = np.ma.median(sample, axis=0).filled(0) if len(filled) else 0
    distances = np.linalg.norm((sample - center).filled(0), axis=1)
    if not distances.any():
        return {}
    spread = float(np.median(distances[distances > 0]))
    return {"center": np.float32(center), "spread": spread, "has_gaps": bool(is_gap.any())}


def apply_vector(vectors: np.ndarray, learned: Learned) -> Features:
    """A gap is the centre, and a mark."""
    is_lost = np.isnan(vectors)
    return apart(np.where(is_lost, learned["center"], vectors), is_lost.all(axis=1), learned)
