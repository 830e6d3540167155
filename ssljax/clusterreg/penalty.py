"""How alike two rows' memberships are (Eqs. 2-4), and each row's top V neighbours."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax.contract import check_rows, pytree
from ssljax.geometry.blocks import map_blocks, map_devices
from ssljax.geometry.distances import closeness, matmul, safe_sqrt, unit_rows
from ssljax.geometry.frame import fit_frame
from ssljax.geometry.neighbors import best_others, is_exact

_SAMPLED_PARTNERS = 512
_RING = 2.0**-26  # Less than float32's spacing below 1, so it can only break ties.


@pytree
class Extremes:
    """Over all pairs: Eq. 4's ``d_max``, and the ``lowest`` and ``highest`` product r * s."""

    d_max: Array
    lowest: Array
    highest: Array


@pytree
class Neighbors:
    """The paper's phi(n), most alike first.

    Attributes:
        index: [N, V] row numbers.
        similarity: [N, V], r * s scaled to [0, 1].
    """

    index: Array
    similarity: Array
    extremes: Extremes


def profiles(memberships: Array) -> Array:
    """[N, 2 K]: the rows as Eq. 4 measures them, and then as Eq. 3 does.

    The first half is the memberships less 1/K: in high dimensions those of Eq. 10 differ only in
    the third digit. The second has mean 0 and length 1, so that a product is a correlation. A
    constant row gets zeros there, and so has correlation 0 with every row.
    """
    check_rows(memberships, name="memberships")
    memberships = jnp.asarray(memberships, jnp.result_type(memberships, jnp.float32))
    centered = memberships - 1 / memberships.shape[1]
    varying = centered - centered[:, :1]  # Makes a constant row exactly zero, as its mean may not.
    return jnp.hstack([centered, unit_rows(varying - jnp.mean(varying, axis=1, keepdims=True))])


def _correlation(a: Array, b: Array) -> Array:
    """Eq. 3 between ``profiles``, [M, N]."""
    n_clusters = a.shape[1] // 2
    return matmul(a[:, n_clusters:], b[:, n_clusters:].T)


def _distance(a: Array, b: Array) -> Array:
    """[M, N], from differences: a product would blur the near pairs, which are all that count."""

    def add(total: Array, columns: tuple[Array, Array]) -> tuple[Array, None]:
        return total + jnp.square(columns[0][:, None] - columns[1]), None

    n_clusters, zero = a.shape[1] // 2, jnp.zeros((len(a), len(b)), a.dtype)
    return safe_sqrt(lax.scan(add, zero, (a.T[:n_clusters], b.T[:n_clusters]), unroll=8)[0])


def _product(a: Array, b: Array, d_max: Array) -> Array:
    """r * s. In Eq. 4, d_min is 0, since a row is paired with itself too."""
    return _correlation(a, b) * (1 - _distance(a, b) / d_max)


def similarity(a: Array, b: Array, extremes: Extremes) -> Array:
    """[M, N]: r * s between ``profiles``, scaled to [0, 1]; 0 if all pairs are equal."""
    span = extremes.highest - extremes.lowest
    scaled = (_product(a, b, extremes.d_max) - extremes.lowest) / jnp.where(span > 0, span, 1)
    return jnp.clip(scaled, 0, 1)


def _sine(x: Array) -> Array:
    """Taylor's series, within 1e-11 up to pi / 2. On a CPU ``jnp.sin`` is not vectorised."""
    series = jnp.ones_like(x)
    for n in range(14, 0, -2):
        series = 1 - series * x * x * (1 / (n * (n + 1)))
    return jnp.minimum(x * series, 1)


def sin_power(similarity: Array, kappa: ArrayLike) -> Array:
    """Eq. 2: ``sin(pi / 2 * similarity ** kappa)``."""
    positive = similarity > 0  # The gradient of a power at 0 is NaN.
    power = jnp.where(positive, jnp.exp(kappa * jnp.log(jnp.where(positive, similarity, 1))), 0)
    return _sine(jnp.pi / 2 * power)


def _extremes(rows: Array, partners: Array) -> Extremes:
    def by_row(reduce_block: Callable[[Array], Array]) -> Array:
        return map_devices(partial(map_blocks, reduce_block, row_cost=len(partners)), rows)

    d_max = jnp.max(by_row(lambda a: jnp.max(_distance(a, partners), axis=1)))
    d_max = jnp.where(d_max > 0, d_max, 1)
    lowest = jnp.min(by_row(lambda a: jnp.min(_product(a, partners, d_max), axis=1)))
    # A row scores 1 with itself, unless it is constant.
    return Extremes(d_max, lowest, jnp.sign(jnp.max(rows[:, rows.shape[1] // 2 :])))


@jax.jit
def penalty_matrix(memberships: Array, kappa: ArrayLike) -> Array:
    """Eq. 2 for all pairs, [N, N]: ``P = sin(pi / 2 * (r * s) ** kappa)``.

    r is the correlation of two rows of ``memberships`` [N, K] (Eq. 3), s is 1 minus their
    distance over the largest one (Eq. 4), and the product is scaled to [0, 1] over all pairs.
    This is for looking at. Fitting never holds N x N.

    >>> memberships = jnp.array([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    >>> penalty_matrix(memberships, 5.0)[0].round(2).tolist()
    [1.0, 1.0, 0.0]
    """
    rows = profiles(memberships)
    return sin_power(similarity(rows, rows, _extremes(rows, rows)), kappa)


def _ring_score(a: Array, b: Array, d_max: Array) -> Array:
    """r * s - 1, less how far round a ring b's seat (its last column) is from a's.

    If all the rows of a tied cluster chose the same few teachers, an error at one of those would
    be copied to every row, come back larger, and could overturn the cluster. On a ring each row
    chooses the next V, and so teaches as much as it learns.
    """
    ahead = b[:, -1] - a[:, -1:]
    return (_product(a[:, :-1], b[:, :-1], d_max) - 1) - jnp.where(ahead < 0, ahead + _RING, ahead)


def _nearest_among_ties(rows: Array, X: Array, d_max: Array, k: int) -> Array:
    """[N, k] by r * s, and among equals by distance in X."""
    points = fit_frame(X, "euclidean")[1]
    column = jnp.arange(len(rows))

    def search(block: Array, place: Array, own: Array) -> Array:
        score = jnp.where(column == own[:, None], -jnp.inf, _product(block, rows, d_max))
        order = jnp.lexsort((-closeness(place, points), -score))
        return order[:, :k].astype(jnp.int32)

    return map_blocks(search, rows, points, column, row_cost=len(rows))


@partial(jax.jit, static_argnames=("n_neighbors", "neighbor_search"))
def top_neighbors(
    memberships: Array,
    n_neighbors: int,
    *,
    key: Array | None = None,
    X: Array | None = None,
    neighbor_search: str = "auto",
) -> Neighbors:
    """Each row's ``n_neighbors`` (the paper's V) other rows with the highest penalty.

    Rows are ranked by similarity, so the order does not depend on kappa, and a smaller V is
    a prefix. Saturated memberships make whole clusters tie. Ties go to the nearer row in ``X``
    if that is given (which sorts all pairs, and is slow), or to the next rows in a shuffle from
    ``key``, or else to the lower row number. Above 20,000 rows the search is approximate and
    needs ``key``.

    >>> memberships = jnp.array([[0.9, 0.1], [0.2, 0.8], [0.8, 0.2], [0.1, 0.9]])
    >>> top_neighbors(memberships, 1).index.ravel().tolist()
    [2, 3, 0, 1]
    """
    rows = profiles(memberships)
    n_rows, n_clusters = memberships.shape
    order = jnp.arange(n_rows)
    if key is not None:
        order = jnp.argsort(jax.random.uniform(key, (n_rows,), jnp.float32))
    shuffled = rows[order]

    partners = rows
    if not is_exact(neighbor_search, n_rows):
        corners = jnp.concatenate(
            [jnp.argmax(memberships, axis=0), jnp.argmin(memberships, axis=0)]
        )
        partners = jnp.concatenate([rows[corners], shuffled[:_SAMPLED_PARTNERS]])
    extremes = _extremes(rows, partners)

    if X is None:
        seat = jnp.arange(n_rows, dtype=rows.dtype) * (0 if key is None else _RING / n_rows)
        seated = jnp.column_stack([shuffled, seat])
        score = partial(_ring_score, d_max=extremes.d_max)
        found = best_others(
            key, score, seated, n_neighbors, neighbor_search, n_coordinates=n_clusters
        )
    elif len(X) != n_rows or not 0 < n_neighbors < n_rows:
        raise ValueError(f"X needs the {n_rows} rows of memberships, and n_neighbors fewer.")
    else:
        found = _nearest_among_ties(shuffled, jnp.asarray(X)[order], extremes.d_max, n_neighbors)
    index = jnp.zeros_like(found).at[order].set(order[found].astype(found.dtype))

    measure = jax.vmap(lambda row, index: similarity(row[None], rows[index], extremes)[0])
    alike = map_blocks(measure, rows, index, row_cost=n_neighbors * rows.shape[1])
    return Neighbors(index, alike, extremes)
