"""Approximate search: cut the points into k-means cells, and look only in the nearest few.

Cells differ in size and compiled code needs fixed shapes. So rows and queries are sorted by
cell and met in square tiles, in loops whose lengths come from the data.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.contract import pytree
from ssljax.geometry.distances import closeness
from ssljax.geometry.exact import Score, exact_search
from ssljax.geometry.sorting import argsort_below

_ROWS_PER_CELL = 200
_TILE = 256
_PROBES = 12
_MOST_TILES = 8  # Thousands of identical rows share one cell: reading it all would be quadratic.
_NOWHERE = 1e9


@pytree
class Cells:
    """Cell c has centre ``centers[c]`` and holds the rows ``order[start[c]:start[c + 1]]``."""

    centers: Array
    order: Array
    start: Array


def _nearest_centers(points: Array, centers: Array, k: int) -> Array:
    return exact_search(closeness, points, jnp.full(len(points), -1), centers, k)


def _sort_by_cell(cell: Array, n_cells: int) -> tuple[Array, Array]:
    order = argsort_below(cell, n_cells)
    return order, jnp.searchsorted(cell[order], jnp.arange(n_cells + 1))


def make_cells(key: Array, points: Array) -> Cells:
    """A few steps of k-means on a sample, which is all that the search needs."""
    n_cells = max(1, len(points) // _ROWS_PER_CELL)
    sample = points[jax.random.randint(key, (32 * n_cells,), 0, len(points))]

    def lloyd(_: int, centers: Array) -> Array:
        cell = _nearest_centers(sample, centers, 1)[:, 0]
        count = jax.ops.segment_sum(jnp.ones_like(sample[:, :1]), cell, n_cells)
        mean = jax.ops.segment_sum(sample, cell, n_cells) / jnp.maximum(count, 1)
        return jnp.where(count > 0, mean, _NOWHERE)  # An empty cell must not use up a probe.

    centers = lax.fori_loop(0, 6, lloyd, sample[:n_cells])
    return Cells(centers, *_sort_by_cell(_nearest_centers(points, centers, 1)[:, 0], n_cells))


def cell_search(
    score: Score,
    queries: Array,
    own: Array,
    points: Array,
    k: int,
    cells: Cells,
    *,
    n_probes: int | None = None,
) -> Array:
    """As ``exact_search``, among the rows of the cells nearest to each query."""
    n_queries, n_cells = len(queries), len(cells.centers)
    n_probes = min(n_probes or _PROBES, n_cells)
    probes = _nearest_centers(queries[:, : cells.centers.shape[1]], cells.centers, n_probes)
    visits, first_visit = _sort_by_cell(probes.ravel(), n_cells)
    lane = jnp.arange(_TILE, dtype=jnp.int32)

    def tile(items: Array, start: Array, cell: Array, number: Array) -> tuple[Array, Array]:
        position = start[cell] + number * _TILE + lane
        return items.at[position].get(mode="clip"), position < start[cell + 1]

    def n_tiles(start: Array, cell: Array) -> Array:
        return -(-(start[cell + 1] - start[cell]) // _TILE)

    def meet(cell: Array, number: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        """One tile of a cell's visitors meets all the cell's rows."""
        visit, is_visit = tile(visits, first_visit, cell, number)
        who = visit // n_probes
        block, own_row = queries[who], own[who, None]

        def merge(number: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
            rows, is_row = tile(cells.order, cells.start, cell, number)
            scores = jnp.where(is_row & (rows != own_row), score(block, points[rows]), -jnp.inf)
            top, place = lax.top_k(jnp.concatenate([found[0], scores], axis=1), k)
            kept = jnp.take_along_axis(found[1], jnp.minimum(place, k - 1), axis=1)
            return top, jnp.where(place < k, kept, rows[jnp.maximum(place - k, 0)])

        n_merges = jnp.minimum(n_tiles(cells.start, cell), _MOST_TILES)
        top, index = lax.fori_loop(0, n_merges, merge, (best[0][who], best[1][who]))
        who = jnp.where(is_visit, who, n_queries)
        return best[0].at[who].set(top, mode="drop"), best[1].at[who].set(index, mode="drop")

    def search_cell(cell: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        return lax.fori_loop(0, n_tiles(first_visit, cell), lambda n, b: meet(cell, n, b), best)

    # A query whose cells hold fewer than k rows keeps some of these stand-ins.
    stand_ins = ((own[:, None] + 1 + jnp.arange(k)) % len(points)).astype(jnp.int32)
    nothing_yet = jnp.full((n_queries, k), -jnp.inf, queries.dtype)
    return lax.fori_loop(0, n_cells, search_cell, (nothing_yet, stand_ins))[1]
