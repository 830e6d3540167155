"""The search among cells on the host, where no shape need be fixed.

Ranking costs far more than comparing. So each row first looks in its own cell, and from the further
cells keeps only the few rows that are nearer than its k-th so far.
"""

from functools import partial
from typing import Any

from ssljax.arrays import xp
from ssljax.arrays.threads import side_by_side
from ssljax.geometry.sorting import group_by

Found = tuple[Any, Any]  # Each row's k nearest so far: squared distances and rows, both [N, k].

_WAVES = slice(0, 1), slice(1, 3), slice(3, None)  # Of probes. Each wave tightens the sieve.
_VISITORS = 2048
_ROWS_AT_ONCE = 4096
_CELLS_AT_ONCE = 16


def _sift(squared: Any, limit: Any, k: int) -> Any:
    """Flat places in ``squared`` [M, R] that hold all of each row's k least below its ``limit``."""
    passed = squared < limit[:, None]
    if xp.count_nonzero(passed) > 4 * k * len(squared):
        passed &= squared <= xp.partition(squared, k - 1, axis=1)[:, k - 1 : k]
    if xp.count_nonzero(passed) > 4 * k * len(squared):  # Repeated rows tie.
        least = xp.argpartition(squared, k - 1, axis=1)[:, :k]
        return (least + squared.shape[1] * xp.arange(len(squared))[:, None]).ravel()
    return xp.flatnonzero(passed)


def _merge(found: Found, who: Any, squared: Any, rows: Any) -> None:
    """Take into ``found`` these ``rows``, which lie at these distances from the rows ``who``."""
    k, n_blocks = found[0].shape[1], -(-len(found[0]) // _ROWS_AT_ONCE)
    blocks = group_by(who // _ROWS_AT_ONCE, n_blocks)

    def merge_block(number: int) -> None:
        first, new = number * _ROWS_AT_ONCE, blocks.members(number)
        old = [table[first : first + _ROWS_AT_ONCE] for table in found]
        owner = xp.concatenate([xp.repeat(xp.arange(len(old[0])), k), who[new] - first])
        distance = xp.concatenate([old[0].ravel(), xp.maximum(squared[new], 0)])
        # The bits of floats that are not negative are in the floats' order.
        order = xp.argsort(owner << 32 | distance.view(xp.uint32))
        counts = xp.bincount(owner)
        best = order[(xp.cumsum(counts) - counts)[:, None] + xp.arange(k)]
        old[0][:], old[1][:] = distance[best], xp.concatenate([old[1].ravel(), rows[new]])[best]

    side_by_side(merge_block, range(n_blocks))


def sieve(points: Any, cells: list[Any], probes: Any, stand_ins: Any) -> Any:
    """[N, k]: each row's nearest others among the rows of the ``cells`` in its ``probes``."""
    lengths, ones, k = xp.squared_lengths(points), xp.ones_like(points[:, 0]), stand_ins.shape[1]
    lifted = xp.column_stack([points, lengths, ones])
    found = xp.full(stand_ins.shape, xp.inf, xp.float32), stand_ins.copy()

    def visit(visitors: list[Any], limit: Any, first_cell: int) -> list[tuple]:
        passed = []
        for cell in range(len(cells))[first_cell : first_cell + _CELLS_AT_ONCE]:
            rows = cells[cell]
            # With this, one product gives the squared distances.
            columns = xp.vstack([-2 * points[rows].T, ones[rows], lengths[rows]])
            for start in range(0, len(visitors[cell]), _VISITORS):
                who = visitors[cell][start : start + _VISITORS]
                squared = xp.gather(lifted, who) @ columns
                places = _sift(squared, limit[who], k + 1)  # One of them may be the row itself.
                near, far = who[places // max(len(rows), 1)], rows[places % max(len(rows), 1)]
                other = near != far
                passed.append((near[other], squared.take(places[other]), far[other]))
        return passed

    for wave in (probes[:, part] for part in _WAVES if part.start < probes.shape[1]):
        visits = group_by(wave.ravel(), len(cells))
        visitors = xp.split(visits.order // wave.shape[1], visits.start[1:-1])
        each = partial(visit, visitors, found[0][:, -1].copy())
        parts = side_by_side(each, range(0, len(cells), _CELLS_AT_ONCE))
        _merge(found, *map(xp.concatenate, zip(*(p for part in parts for p in part), strict=True)))
    return found[1]
