"""The kernels that run only on the host, where no shape need be fixed: two searches."""

from functools import partial
from typing import Any

import numpy as np

from ssljax.arrays import xp
from ssljax.arrays.threads import side_by_side
from ssljax.geometry.blocks import map_blocks
from ssljax.geometry.ranking import GROUP, group_size, top_columns
from ssljax.geometry.sorting import Groups, group_by

Found = tuple[Any, Any]  # Each row's k nearest so far: squared distances and rows, both [N, k].

_WAVES = slice(0, 1), slice(1, 3), slice(3, None)  # Of probes. Each wave tightens the sieve.
_VISITORS = 2048
_ROWS_AT_ONCE = 4096
_CELLS_AT_ONCE = 16
_NEVER = -3e38


def nearest(queries: Any, own: Any, points: Any, k: int) -> Any:
    """``exact_search`` by one product, since NumPy would pass over all scores for each term."""
    lifted = np.column_stack([points, -0.5 * xp.squared_lengths(points)])
    lifted = np.pad(lifted, ((0, -len(points) % GROUP), (0, 0)))
    lifted[len(points) :, -1] = _NEVER

    def search(block: Any, own: Any) -> Any:
        block = np.column_stack([block, np.ones(len(block), block.dtype)])
        # The groups' maxima are quick only if the queries lie along the memory.
        scores: Any = (lifted @ block.T).T if group_size(len(lifted), k) else block @ lifted.T
        scores[own >= 0, own[own >= 0]] = -np.inf
        return top_columns(scores, k).astype(np.int32)

    return map_blocks(search, queries, own, row_cost=len(points))


def _members(groups: Groups) -> list[Any]:
    return np.split(groups.order, groups.start[1:-1])


def _sift(squared: Any, limit: Any, k: int) -> Any:
    """Flat places in ``squared`` [M, R] that hold all of each row's k least below its ``limit``."""
    passed = squared < limit[:, None]
    if np.count_nonzero(passed) > 4 * k * len(squared):
        passed &= squared <= np.partition(squared, k - 1, axis=1)[:, k - 1 : k]
    if np.count_nonzero(passed) > 4 * k * len(squared):  # Repeated rows tie.
        least = np.argpartition(squared, k - 1, axis=1)[:, :k]
        return (least + squared.shape[1] * np.arange(len(squared))[:, None]).ravel()
    return np.flatnonzero(passed)


def _merge(found: Found, who: Any, squared: Any, rows: Any) -> None:
    """Take into ``found`` these ``rows``, which lie at these distances from the rows ``who``."""
    k, n_blocks = found[0].shape[1], -(-len(found[0]) // _ROWS_AT_ONCE)
    blocks = _members(group_by(who // _ROWS_AT_ONCE, n_blocks))

    def merge_block(number: int) -> None:
        first, new = number * _ROWS_AT_ONCE, blocks[number]
        old = [table[first : first + _ROWS_AT_ONCE] for table in found]
        owner = np.concatenate([np.repeat(np.arange(len(old[0])), k), who[new] - first])
        distance = np.concatenate([old[0].ravel(), np.maximum(squared[new], 0)])
        # The bits of floats that are not negative are in the floats' order.
        order = np.argsort(owner << 32 | distance.view(np.uint32))
        counts = np.bincount(owner)
        best = order[(np.cumsum(counts) - counts)[:, None] + np.arange(k)]
        old[0][:], old[1][:] = distance[best], np.concatenate([old[1].ravel(), rows[new]])[best]

    side_by_side(merge_block, range(n_blocks))


def sieve(
    queries: Any, own: Any, points: Any, groups: Groups, most_rows: int, probes: Any, stand_ins: Any
) -> Any:
    """[N, k]: each query's nearest others among the first rows of the cells in its ``probes``.

    Ranking costs far more than comparing. So each row first looks in its own cell, and from the
    further cells keeps only the few rows that are nearer than its k-th so far.
    """
    cells = [rows[:most_rows] for rows in _members(groups)]
    lengths, ones, k = xp.squared_lengths(points), np.ones_like(points[:, 0]), stand_ins.shape[1]
    lifted = np.column_stack([queries, xp.squared_lengths(queries), np.ones_like(queries[:, 0])])
    found = np.full(stand_ins.shape, np.inf, np.float32), stand_ins.copy()

    def visit(visitors: list[Any], limit: Any, first_cell: int) -> list[tuple]:
        passed = []
        for cell in range(len(cells))[first_cell : first_cell + _CELLS_AT_ONCE]:
            rows = cells[cell]
            # With this, one product gives the squared distances.
            columns = np.vstack([-2 * points[rows].T, ones[rows], lengths[rows]])
            for start in range(0, len(visitors[cell]), _VISITORS):
                who = visitors[cell][start : start + _VISITORS]
                squared = xp.gather(lifted, who) @ columns
                places = _sift(squared, limit[who], k + 1)  # One of them may be the row itself.
                near, far = who[places // max(len(rows), 1)], rows[places % max(len(rows), 1)]
                other = own[near] != far
                passed.append((near[other], squared.take(places[other]), far[other]))
        return passed

    for wave in (probes[:, part] for part in _WAVES if part.start < probes.shape[1]):
        visits = group_by(wave.ravel(), len(cells))
        visitors = np.split(visits.order // wave.shape[1], visits.start[1:-1])
        each = partial(visit, visitors, found[0][:, -1].copy())
        parts = side_by_side(each, range(0, len(cells), _CELLS_AT_ONCE))
        _merge(found, *map(np.concatenate, zip(*(p for part in parts for p in part), strict=True)))
    return found[1]
