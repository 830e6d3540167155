"""The solvers' long loops, which Ctrl-C can end and an accelerator seldom waits for."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

from ssljax.arrays.backend import on_accelerator
from ssljax.arrays.modes import on_host, stop_flag, xp

T = TypeVar("T")

_STEPS_PER_LOOK = 8


def repeat_while(unfinished: Callable[[T], Any], step: Callable[[T], T], state: T) -> T:
    """``lax.while_loop``.

    A GPU waits for the host to read each condition. So there the loop looks only now and then, and
    the steps in between that were not wanted are dropped.
    """
    if on_host():
        return xp.while_loop(unfinished, step, state)
    stop = stop_flag.get()

    def goes_on(state: T) -> Any:
        return unfinished(state) if stop is None else unfinished(state) & (stop[0] == 0)

    def if_wanted(_: int, state: T) -> T:
        return jax.tree.map(partial(jnp.where, unfinished(state)), step(state), state)

    several = partial(lax.fori_loop, 0, _STEPS_PER_LOOK, if_wanted)
    return lax.while_loop(goes_on, several if on_accelerator() else step, state)


def repeat(n_steps: Any, step: Callable[[Any, T], T], state: T) -> T:
    """``lax.fori_loop`` from 0, with the same care."""
    # This kind has a gradient and never waits. An accelerator could not see the flag anyway.
    if isinstance(n_steps, int) and (stop_flag.get() is None or on_accelerator()):
        return xp.fori_loop(0, n_steps, step, state)
    return repeat_while(
        lambda pair: pair[0] < n_steps, lambda pair: (pair[0] + 1, step(*pair)), (0, state)
    )[1]
