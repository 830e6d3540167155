"""What the clusterers share: their result, and vmapped restarts on a sample of the rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array

from ssljax.arrays import xp
from ssljax.contract import pytree
from ssljax.geometry.loops import repeat_while

_SAMPLE_ROWS = 20_000


@pytree
class Clustering:
    """A soft partition.

    Attributes
    ----------
    memberships : array, shape [N, K]
        Rows that sum to 1. Row n is the paper's :math:`q_n`.
    objective : scalar array
        What the clusterer minimised; each one's docstring says what that is.
    converged : bool array
        False if the iteration limit ended the best restart.
    """

    memberships: Array
    objective: Array
    converged: Array


class Run(NamedTuple):
    """One restart: its parameters, their cost, and whether that has stopped falling."""

    parameters: Any
    cost: Array
    converged: Array


def check_clusters(n_clusters: int, n_rows: int) -> None:
    """Raise unless there is a row for each cluster."""
    if not 1 <= n_clusters <= n_rows:
        raise ValueError(f"n_clusters={n_clusters} must be from 1 to the {n_rows} rows.")


def sample_rows(key: Array, points: Array, n_clusters: int) -> Array:
    """All the rows, or of a large set enough to place the clusters."""
    size = max(_SAMPLE_ROWS, 100 * n_clusters)
    if len(points) <= size:
        return points
    return points[xp.random.randint(xp.random.fold_in(key, 1), (size,), 0, len(points))]


def descend(
    step: Callable[[Any, Array], tuple[Any, Array]],
    start: Any,
    tolerance: float,
    max_iter: int,
    *,
    runs: tuple[int, ...] = (),
) -> Run:
    """Repeat ``parameters, cost = step(parameters, count)`` until the cost stops moving.

    ``runs`` is the shape of the cost, if a step serves several runs. Each stops on its own.
    """

    def advance(state: tuple[Run, Array]) -> tuple[Run, Array]:
        run, count = state
        parameters, cost = step(run.parameters, count)
        moved = Run(parameters, cost, xp.abs(run.cost - cost) <= tolerance)

        def unless_done(old: Array, new: Array) -> Array:
            return xp.where(run.converged.reshape(-1, *[1] * (new.ndim - 1)), old, new)

        return jax.tree.map(unless_done, run, moved) if runs else moved, count + 1

    first = Run(start, xp.full(runs, xp.inf, xp.float32), xp.zeros(runs, bool)), xp.int32(0)
    return repeat_while(lambda s: ~s[0].converged.all() & (s[1] < max_iter), advance, first)[0]


def best_run(runs: Run) -> Run:
    """The cheapest of some runs, which lie along the first axis."""
    best = xp.argmin(xp.where(xp.isnan(runs.cost), xp.inf, runs.cost))
    return jax.tree.map(lambda field: field[best], runs)
