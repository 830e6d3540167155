"""What an estimator needs of the process that it runs in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import jax

_first_process: list[int] = []  # The one that started JAX's threads. A fork copies this list.


def claim_process() -> bool:
    """Note that JAX is in use. False if this is a fork of a process that used it."""
    if not _first_process:
        _first_process.append(os.getpid())
    return _first_process[0] == os.getpid()


@contextmanager
def usual_jax(*, for_ours: bool = True) -> Iterator[None]:
    """Compile, and draw from the generator that seeds stand for, whatever the user's settings.

    The draws of our methods must also be those that the host makes.
    """
    if not claim_process():
        raise RuntimeError(
            "This process was forked from one that had used JAX, whose threads do not survive a "
            'fork, so it would hang. Start workers with multiprocessing.get_context("spawn"), or '
            "with joblib."
        )
    with (
        jax.disable_jit(False),
        jax.default_prng_impl("threefry2x32"),
        jax.threefry_partitionable(for_ours or jax.threefry_partitionable.value),
    ):
        yield
