"""The tuned path for Eqs. 2-4, which ``penalty`` states plainly and the tests compare it with.

Fitting cannot hold all N x N pairs. So what the equations need of one row is packed into its
profile, what they need of all pairs is found once as ``Extremes``, and any block of rows can then
be compared with any other.
"""

from collections.abc import Callable
from functools import partial

from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from ssljax.arrays import on_host, pad_to, width_rung, xp
from ssljax.contract import check_rows, pytree
from ssljax.geometry.blocks import map_devices, map_stage, pad_rows
from ssljax.geometry.distances import matmul, safe_sqrt, unit_rows

_FEW_PARTNERS, _MANY_PARTNERS = 512, 2048  # At once on the host: two programs serve all tables.


@pytree
class Extremes:
    """Over all pairs: Eq. 4's ``d_max``, and the ``lowest`` and ``highest`` product r * s."""

    d_max: Array
    lowest: Array
    highest: Array


def profiles(memberships: Array) -> Array:
    """[N, 2 K]: the rows as Eq. 4 measures them, and then as Eq. 3 does.

    The first half is the memberships less 1/K: in high dimensions those of Eq. 10 differ only in
    the third digit. The second has mean 0 and length 1, so that a product is a correlation. A
    constant row gets zeros there, and so has correlation 0 with every row.
    """
    check_rows(memberships, name="memberships")
    memberships = xp.asarray(memberships, xp.result_type(memberships, xp.float32))
    centered = memberships - 1 / memberships.shape[1]
    varying = centered - centered[:, :1]  # Makes a constant row exactly zero, as its mean may not.
    return xp.hstack([centered, unit_rows(varying - xp.mean(varying, axis=1, keepdims=True))])


def widened(rows: Array) -> Array:
    """``profiles`` at a rung of clusters. Zeros add nothing to a distance or a correlation."""
    width = width_rung(rows.shape[1] // 2, 4, len(rows))
    return pad_to(rows.reshape(len(rows), 2, -1), len(rows), 2, width).reshape(len(rows), -1)


def _correlation(a: Array, b: Array) -> Array:
    """Eq. 3 between ``profiles``, [M, N]. Here and below, leading axes are batches."""
    n_clusters = a.shape[-1] // 2
    return matmul(a[..., n_clusters:], b[..., n_clusters:].mT)


def _distance(a: Array, b: Array) -> Array:
    """[M, N], from differences: a product would blur the near pairs, which are all that count."""

    def add(total: Array, columns: tuple[Array, Array]) -> tuple[Array, None]:
        return total + xp.square(columns[0][..., None] - columns[1][..., None, :]), None

    columns = tuple(xp.moveaxis(x, -1, 0)[: a.shape[-1] // 2] for x in (a, b))
    zero = xp.zeros((*a.shape[:-1], b.shape[-2]), a.dtype)
    return safe_sqrt(xp.scan(add, zero, columns, unroll=8)[0])


def product(a: Array, b: Array, d_max: Array) -> Array:
    """r * s. In Eq. 4, d_min is 0, since a row is paired with itself too."""
    return _correlation(a, b) * (1 - _distance(a, b) / d_max)


def similarity(a: Array, b: Array, extremes: Extremes) -> Array:
    """[M, N]: r * s between ``profiles``, scaled to [0, 1]; 0 if all pairs are equal."""
    span = extremes.highest - extremes.lowest
    scaled = (product(a, b, extremes.d_max) - extremes.lowest) / xp.where(span > 0, span, 1)
    return xp.clip(scaled, 0, 1)


def _sine(x: Array) -> Array:
    """Taylor's series, within 1e-11 up to pi / 2. On a CPU ``jnp.sin`` is not vectorised."""
    series = xp.ones_like(x)
    for n in range(14, 0, -2):
        series = 1 - series * x * x * (1 / (n * (n + 1)))
    return xp.minimum(x * series, 1)


def sin_power(similarity: Array, kappa: ArrayLike) -> Array:
    """Eq. 2: ``sin(pi / 2 * similarity ** kappa)``."""
    positive = similarity > 0  # The gradient of a power at 0 is NaN.
    power = xp.where(positive, xp.exp(kappa * xp.log(xp.where(positive, similarity, 1))), 0)
    return _sine(xp.pi / 2 * power)


def _farthest(partners: Array, rows: Array) -> Array:
    return xp.max(_distance(rows, partners), axis=1)


def _lowest(partners: Array, d_max: Array, rows: Array) -> Array:
    return xp.min(product(rows, partners, d_max), axis=1)


def find_extremes(rows: Array, partners: Array) -> Extremes:
    """Over the pairs of one of ``rows`` and one of ``partners``, both ``profiles``."""
    size = len(partners)
    if on_host():
        size = _FEW_PARTNERS if size <= 2 * _MANY_PARTNERS else _MANY_PARTNERS
    groups = pad_rows(partners, size).reshape(-1, size, rows.shape[1])  # Repeats move no extreme.

    def by_row(reduce_block: Callable, *numbers: Array) -> Array:
        found = []
        for number, group in enumerate(groups):
            unmet = rows[number * size :] if partners is rows else rows  # A pair has no order.
            reduce_group = partial(map_stage, Partial(reduce_block, group, *numbers), row_cost=size)
            found.append(map_devices(reduce_group, unmet))
        return xp.concatenate(found)

    d_max = xp.max(by_row(_farthest))
    d_max = xp.where(d_max > 0, d_max, 1)
    lowest = xp.min(by_row(_lowest, d_max))
    # A row scores 1 with itself, unless it is constant.
    return Extremes(d_max, lowest, xp.sign(xp.max(rows[:, rows.shape[1] // 2 :])))
