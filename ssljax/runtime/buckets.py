"""The few sizes at which programs are compiled."""

from typing import Any

import numpy as np

_FEWEST_ROWS = 256
# Up to so many rows, so many buckets for each doubling. Padding costs real time only in large fits.
_BUCKETS = ((1024, 1), (4096, 2), (16_384, 4), (float("inf"), 16))


def power_of_two(count: int) -> int:
    """The least that is not below ``count``."""
    return 1 << (int(count) - 1).bit_length()


def bucket(n_rows: int) -> int:
    """The number of rows to pad to."""
    n_rows = max(n_rows, _FEWEST_ROWS)
    step = power_of_two(n_rows) // 2 // next(each for most, each in _BUCKETS if n_rows <= most)
    return -(-n_rows // step) * step


def width_bucket(width: int, least: int, n_rows: int = 0) -> int:
    """The columns, classes or clusters to pad to. Beside very many rows, they stay exact."""
    if n_rows > _BUCKETS[-2][0]:
        return width
    doubled = least << ((width - 1) // least).bit_length()
    step = doubled if width <= 4 * least else doubled // 4
    return -(-width // step) * step


def pad_to(x: Any, *sizes: int, fill: Any = 0) -> Any:
    """``x`` with its leading axes filled up to these ``sizes``."""
    if (shape := (*sizes, *x.shape[len(sizes) :])) == x.shape:
        return x
    larger = np.full(shape, fill, x.dtype)
    larger[tuple(map(slice, x.shape))] = x
    return larger
