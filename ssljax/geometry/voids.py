"""Groups of rows that empty space parts from every labelled row."""

from jax import Array
from jax.typing import ArrayLike

from ssljax.arrays import xp
from ssljax.geometry.blocks import map_blocks
from ssljax.geometry.distances import squared_distances

_FEWEST_APART = 10  # Fewer rows beyond a void are outliers, and no group.


def gaps(points: Array, labelled: Array) -> Array:
    """[N]: the distance from each point to the nearest labelled one."""

    def nearest(block: Array) -> Array:
        return xp.min(squared_distances(labelled, block), axis=0)

    return xp.sqrt(map_blocks(nearest, points, row_cost=len(labelled)))


def void(gaps: Array, is_labelled: ArrayLike, slack: ArrayLike) -> Array:
    """The distance at which the rows' ``gaps`` jump to over twice as far, or else infinity.

    The labelled rows and the nearest quarter of the rest do not count, and nor does a jump of less
    than the ``slack``.
    """
    ranked = xp.sort(gaps)[: 1 - _FEWEST_APART]
    n_labelled, edge = xp.sum(is_labelled), 2 * ranked[:-1] + slack
    is_far = xp.arange(len(edge)) >= n_labelled + (len(gaps) - n_labelled) // 4
    return xp.min(xp.where(is_far & (ranked[1:] > edge), edge, xp.inf), initial=xp.inf)
