"""Exact search: score every pair, in blocks, and keep each row's best."""

from collections.abc import Callable
from typing import Any

from jax import Array
from jax.tree_util import Partial

from ssljax.arrays import on_accelerator, on_host, pad_to, rung, width_rung, xp
from ssljax.geometry.blocks import map_blocks, map_stage
from ssljax.geometry.distances import closeness
from ssljax.geometry.ranking import LEAST_WIDTH, top_k

Score = Callable[[Array, Array], Array]  # [M, D], [N, D] -> [M, N]; higher is nearer.
_GROUP = 32
_NEVER = -3e38


def as_argument(score: Score) -> Partial:
    """The score in a form that a stage can take."""
    return score if isinstance(score, Partial) else Partial(score)


def _is_grouped(n_columns: int, k: int) -> bool:
    return n_columns >= 8 * _GROUP * k and n_columns % _GROUP == 0


def _ascending(columns: Array) -> Array:
    if on_host() or not on_accelerator():
        return xp.sort(columns, axis=1)
    return xp.take_each(columns, top_k(-columns.astype(xp.float32), columns.shape[1])[1])


def _top_columns(scores: Array, k: int) -> Array:
    """The columns of each row's k highest scores, best first; ties go to the lowest column."""
    n_rows, n_columns = scores.shape
    if not _is_grouped(n_columns, k):
        return top_k(scores, k)[1]
    # A maximum costs a tenth of a top_k, and the k best lie in the k groups with the best maxima.
    groups = scores.reshape(n_rows, -1, _GROUP)
    winners = _ascending(top_k(xp.max(groups, axis=2), k)[1])
    finalists = xp.take_each(groups, winners).reshape(n_rows, -1)
    place = top_k(finalists, k)[1]
    return xp.take_each(winners, place // _GROUP) * _GROUP + place % _GROUP


def _search(score: Score, points: Array, n_points: int, block: Array, own: Array, k: int) -> Array:
    column = xp.arange(len(points))
    barred = (column == own[:, None]) | (column >= n_points)
    # top_k is quick only in float32, and only if nothing slices its result.
    return _top_columns(xp.where(barred, -xp.inf, score(block, points)), k)


def _nearest_on_host(queries: Array, own: Array, points: Array, k: int) -> Array:
    """``closeness`` as one product, since NumPy would pass over all scores for each other term."""
    lifted = xp.column_stack([points, -0.5 * xp.squared_lengths(points)])
    lifted = pad_to(lifted, len(points) + -len(points) % _GROUP)
    lifted[len(points) :, -1] = _NEVER

    def search(block: Any, own: Any) -> Array:
        block = pad_to(block, len(block), lifted.shape[1], fill=1)
        # The groups' maxima are quick only if the queries lie along the memory.
        scores = (lifted @ block.T).T if _is_grouped(len(lifted), k) else block @ lifted.T
        scores[own >= 0, own[own >= 0]] = -xp.inf
        return _top_columns(scores, k).astype(xp.int32)

    return map_blocks(search, queries, own, row_cost=len(points))


def exact_search(score: Score, queries: Array, own: Array, points: Array, k: int) -> Array:
    """[M, k] rows of ``points`` with the highest scores, without each query's ``own`` row."""
    if on_host() and score is closeness and not on_accelerator():
        return _nearest_on_host(queries, own, points, k)
    padded = pad_to(points, rung(len(points) + -len(points) % _GROUP))
    search = Partial(_search, as_argument(score), padded, len(points))
    width = min(width_rung(k, _GROUP), len(padded))
    found = map_stage(search, queries, own, row_cost=max(len(padded), LEAST_WIDTH), k=width)
    return found if width == k else found[:, :k]
