"""How alike two rows' memberships are (Eqs. 2-4), and each row's top V neighbours.

The equations come first, for all pairs, as the paper writes them. A row of ``memberships`` is its
q_n. ``top_neighbors`` gets the same numbers a block at a time from ``profiles``, the tuned path.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.tree_util import Partial
from jax.typing import ArrayLike

from ssljax.arrays import jit, xp
from ssljax.clusterreg.profiles import (
    Extremes,
    find_extremes,
    product,
    profiles,
    similarity,
    widened,
)
from ssljax.contract import check_rows, pytree
from ssljax.geometry.blocks import map_blocks, take
from ssljax.geometry.distances import closeness, matmul, safe_sqrt, unit_rows
from ssljax.geometry.frame import fit_frame
from ssljax.geometry.neighbors import best_others, is_exact

_SAMPLED_PARTNERS = 512
_RING = 2.0**-26  # Less than float32's spacing below 1, so it can only break ties.


def correlation(memberships: Array) -> Array:
    """Eq. 3, [N, N]: Pearson's r between rows. A constant row has 0 with every row."""
    shifted = memberships - memberships[:, :1]  # A rounded mean would leave noise in constant rows.
    deviations = unit_rows(shifted - jnp.mean(shifted, axis=1, keepdims=True))
    return matmul(deviations, deviations.T)


def nearness(memberships: Array) -> Array:
    """Eq. 4, [N, N]: ``s = 1 - (d - d_min) / (d_max - d_min)``, with d the Euclidean distance."""
    squares = lax.map(lambda row: jnp.sum((memberships - row) ** 2, axis=1), memberships)
    return 1 - normalized(safe_sqrt(squares))


def normalized(values: Array) -> Array:
    """The paper's "normalized in [0, 1]": from least to greatest, and 0 if all are equal."""
    span = jnp.max(values) - jnp.min(values)
    return (values - jnp.min(values)) / jnp.where(span > 0, span, 1)


def penalty(memberships: Array, kappa: ArrayLike) -> Array:
    """Eq. 2, [N, N]: ``P = sin(pi / 2 * (r * s) ** kappa)``."""
    alike = normalized(correlation(memberships) * nearness(memberships))
    positive = alike > 0  # The gradient of a power at 0 is NaN.
    return jnp.where(positive, jnp.sin(jnp.pi / 2 * jnp.where(positive, alike, 1) ** kappa), 0)


@jax.jit
def penalty_matrix(memberships: Array, kappa: ArrayLike) -> Array:
    r"""The penalty between all pairs of rows (Eqs. 2-4).

    .. math::

        P(q_n, q_k) = \sin\left(\frac{\pi}{2} \bigl(r(q_n, q_k) \, s(q_n, q_k)\bigr)^\kappa\right)

    Here r is the correlation of two rows (Eq. 3), s is 1 minus their distance over the largest one
    (Eq. 4), and their product is scaled to [0, 1] over all pairs. This is for looking at. Fitting
    never holds N x N.

    Parameters
    ----------
    memberships : array, shape [N, K]
        A soft partition, whose row n is the paper's :math:`q_n`.
    kappa : float
        The steepness. The higher it is, the more alike two rows must be to count.

    Returns
    -------
    array, shape [N, N]
        From 0 for the least alike pair to 1 for the most.

    References
    ----------
    Soares, Chen and Yao, "Semisupervised Classification With Cluster
    Regularization", IEEE Transactions on Neural Networks and Learning Systems, 2012.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from ssljax.clusterreg import penalty_matrix
    >>> memberships = jnp.array([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    >>> penalty_matrix(memberships, 5.0)[0].round(2).tolist()
    [1.0, 1.0, 0.0]
    """
    check_rows(memberships, name="memberships")
    return penalty(jnp.asarray(memberships, jnp.result_type(memberships, jnp.float32)), kappa)


@pytree
class Neighbors:
    """The paper's phi(n), most alike first.

    Attributes
    ----------
    index : int array, shape [N, V]
        Row numbers.
    similarity : array, shape [N, V]
        The product r * s, scaled to [0, 1].
    extremes : Extremes
        What scaled it.
    """

    index: Array
    similarity: Array
    extremes: Extremes


def _ring_score(d_max: Array, a: Array, b: Array) -> Array:
    """r * s - 1, less how far round a ring b's seat (its last column) is from a's.

    If all the rows of a tied cluster chose the same few teachers, an error at one of those would
    be copied to every row, come back larger, and could overturn the cluster. On a ring each row
    chooses the next V, and so teaches as much as it learns.
    """
    ahead = b[:, -1] - a[:, -1:]
    return (product(a[:, :-1], b[:, :-1], d_max) - 1) - jnp.where(ahead < 0, ahead + _RING, ahead)


def _nearest_among_ties(rows: Array, X: Array, d_max: Array, k: int) -> Array:
    """[N, k] by r * s, and among equals by distance in X."""
    points = fit_frame(X, "euclidean")[1]
    column = jnp.arange(len(rows))

    def search(block: Array, place: Array, own: Array) -> Array:
        score = jnp.where(column == own[:, None], -jnp.inf, product(block, rows, d_max))
        order = jnp.lexsort((-closeness(place, points), -score))
        return order[:, :k].astype(jnp.int32)

    return map_blocks(search, rows, points, column, row_cost=len(rows))


@partial(jit, static_argnames=("n_neighbors", "neighbor_search"))
def top_neighbors(
    memberships: Array,
    n_neighbors: int,
    *,
    key: Array | None = None,
    X: Array | None = None,
    neighbor_search: str = "auto",
) -> Neighbors:
    r"""Each row's V other rows with the highest penalty: the paper's :math:`\phi(n)`.

    Rows are ranked by similarity, so the order does not depend on kappa, and a smaller V is
    a prefix. Saturated memberships make whole clusters tie. Ties go to the nearer row in ``X``
    if that is given, or to the next rows in a shuffle from ``key``, or else to the lower row
    number.

    Parameters
    ----------
    memberships : array, shape [N, K]
        A soft partition, whose row n is the paper's :math:`q_n`.
    n_neighbors : int
        V, from 1 to N - 1 (static).
    key : PRNG key, optional
        Shuffles tied rows. The approximate search needs it.
    X : array, shape [N, D], optional
        The rows themselves, to break ties by distance. This sorts all pairs, and is slow.
    neighbor_search : {"auto", "exact", "approximate"}, default "auto"
        "auto" is exact up to 20,000 rows, or 2,000,000 on an accelerator (static).

    Returns
    -------
    Neighbors
        Row numbers ``index`` [N, V], most alike first; their ``similarity`` [N, V], which is the
        product of Eqs. 3 and 4 scaled to [0, 1]; and the ``extremes`` that scaled it.

    References
    ----------
    Soares, Chen and Yao, "Semisupervised Classification With Cluster
    Regularization", IEEE Transactions on Neural Networks and Learning Systems, 2012.

    Examples
    --------
    >>> import jax.numpy as jnp
    >>> from ssljax.clusterreg import top_neighbors
    >>> memberships = jnp.array([[0.9, 0.1], [0.2, 0.8], [0.8, 0.2], [0.1, 0.9]])
    >>> top_neighbors(memberships, 1).index.ravel().tolist()
    [2, 3, 0, 1]
    """
    rows = widened(profiles(memberships))
    n_rows, n_clusters = memberships.shape
    order = xp.arange(n_rows)
    if key is not None:
        order = xp.argsort(xp.random.uniform(key, (n_rows,), xp.float32), stable=True)
    shuffled = rows[order]

    partners = rows
    if not is_exact(neighbor_search, n_rows):
        corners = xp.concatenate([xp.argmax(memberships, axis=0), xp.argmin(memberships, axis=0)])
        partners = xp.concatenate([rows[corners], shuffled[:_SAMPLED_PARTNERS]])
    extremes = find_extremes(rows, partners)

    if X is None:
        seat = xp.arange(n_rows, dtype=rows.dtype) * (0 if key is None else _RING / n_rows)
        seated = xp.column_stack([shuffled, seat])
        score = Partial(_ring_score, extremes.d_max)
        found = best_others(
            key, score, seated, n_neighbors, neighbor_search, n_coordinates=n_clusters
        )
    elif len(X) != n_rows or not 0 < n_neighbors < n_rows:
        raise ValueError(f"X needs the {n_rows} rows of memberships, and n_neighbors fewer.")
    else:
        found = _nearest_among_ties(shuffled, xp.asarray(X)[order], extremes.d_max, n_neighbors)
    index = xp.at(xp.zeros_like(found))[order].set(order[found].astype(found.dtype))

    def measure(block: Array, index: Array) -> Array:
        return similarity(block[:, None], take(rows, index), extremes)[:, 0]

    alike = map_blocks(measure, rows, index, row_cost=n_neighbors * rows.shape[1])
    return Neighbors(index, alike, extremes)
