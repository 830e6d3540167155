"""Exact search: score every pair, in blocks, and keep each row's best."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.geometry.blocks import map_blocks, take

Score = Callable[[Array, Array], Array]  # [M, D], [N, D] -> [M, N]; higher is nearer.
_GROUP = 32


def _top_columns(scores: Array, k: int) -> Array:
    """The columns of each row's k highest scores, best first; ties go to the lowest column."""
    n_rows, n_columns = scores.shape
    if n_columns < 8 * _GROUP * k or n_columns % _GROUP:
        return lax.top_k(scores, k)[1]
    # A maximum costs a tenth of a top_k, and the k best lie in the k groups with the best maxima.
    groups = scores.reshape(n_rows, -1, _GROUP)
    winners = jnp.sort(lax.top_k(jnp.max(groups, axis=2), k)[1], axis=1)
    finalists = jax.vmap(take)(groups, winners).reshape(n_rows, -1)
    place = lax.top_k(finalists, k)[1]
    return jax.vmap(take)(winners, place // _GROUP) * _GROUP + place % _GROUP


def exact_search(score: Score, queries: Array, own: Array, points: Array, k: int) -> Array:
    """[M, k] rows of ``points`` with the highest scores, without each query's ``own`` row."""
    n_points = len(points)
    padded = jnp.pad(points, ((0, -n_points % _GROUP), (0, 0)))
    column = jnp.arange(len(padded))

    def search(block: Array, own: Array) -> Array:
        barred = (column == own[:, None]) | (column >= n_points)
        # top_k is quick only in float32, and only if nothing slices its result.
        return _top_columns(jnp.where(barred, -jnp.inf, score(block, padded)), k)

    return map_blocks(search, queries, own, row_cost=n_points)
