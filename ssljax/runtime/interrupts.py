"""Let Ctrl-C end a compiled program.

JAX gives Python its ``KeyboardInterrupt``, but lets the program run to its end. A callback could
stop it, but could not be kept on disk. So the program takes one more argument: a flag that its long
loops read. A CPU reads an aligned NumPy array in place, and so sees the host raise the flag.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from ssljax.arrays.modes import stop_flag

_ALIGNMENT = 64


def new_flag() -> np.ndarray:
    """[1] zero, at an address that JAX uses without a copy."""
    room = np.zeros(_ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % _ALIGNMENT :][:1]


def heeding(function: Callable) -> Callable:
    """``function`` of a flag and then its own arguments."""

    def traced(flag: Any, *args: Any) -> Any:
        token = stop_flag.set(flag)
        try:
            return function(*args)
        finally:
            stop_flag.reset(token)

    return traced


@contextmanager
def unheeded() -> Iterator[None]:
    """For a user's code, whose own ``jit`` would keep the flag's tracer in its cache."""
    token = stop_flag.set(None)
    try:
        yield
    finally:
        stop_flag.reset(token)


def run(compiled: Callable, *args: Any) -> Any:
    """The results of a program that was made from ``heeding``."""
    flag = new_flag()
    try:
        return jax.block_until_ready(compiled(flag, *args))
    except BaseException:
        flag[0] = 1
        raise
