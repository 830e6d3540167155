"""Products and distances that keep float32's accuracy on every backend."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

_FEW_COLUMNS = 4


def matmul(a: Array, b: Array) -> Array:
    """``a @ b`` in full float32. A GPU's default, TF32, keeps only three digits."""
    return jnp.matmul(a, b, precision="highest")


def squared_distances(a: Array, b: Array) -> Array:
    """[M, D], [N, D] -> [M, N] by one product. Accurate only for centred rows.

    Thin data can span thousands of neighbour distances, where the product loses too many digits.
    There, differences cost no more.
    """
    if a.shape[1] <= _FEW_COLUMNS:
        return jnp.asarray(sum(jnp.square(p[:, None] - q) for p, q in zip(a.T, b.T, strict=True)))
    lengths = jnp.sum(a * a, axis=1)[:, None] + jnp.sum(b * b, axis=1)
    return jnp.maximum(lengths - 2 * matmul(a, b.T), 0)


def closeness(a: Array, b: Array) -> Array:
    """[M, N] scores that rank the rows of ``b`` as distance from each row of ``a`` does."""
    return matmul(a, b.T) - 0.5 * jnp.sum(b * b, axis=1)


def safe_sqrt(x: Array) -> Array:
    """The square root, with gradient 0 instead of NaN at 0."""
    return jnp.where(x > 0, jnp.sqrt(jnp.where(x > 0, x, 1)), 0)


@jax.custom_jvp
def smallest(x: Array) -> Array:
    """The minimum over the first axis.

    ``jnp.min``'s gradient looks for entries equal to the minimum. The compiler may round them
    differently the second time, and then it finds none and gives NaN.
    """
    return jnp.min(x, axis=0)


@smallest.defjvp
def _smallest_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    place = jnp.argmin(primals[0], axis=0, keepdims=True)
    return smallest(*primals), jnp.take_along_axis(tangents[0], place, axis=0)[0]


def unit_rows(x: ArrayLike) -> Array:
    """Each row divided by its length. Rows of zeros stay zero."""
    x = jnp.asarray(x)
    largest = lax.stop_gradient(jnp.max(jnp.abs(x), axis=-1, keepdims=True))  # It cancels.
    x = x / jnp.where(largest > 0, largest, 1)  # Squares would overflow or vanish.
    return x / jnp.sqrt(jnp.maximum(jnp.sum(x * x, axis=-1, keepdims=True), 0.5))


def bulk_center(x: Array) -> Array:
    """The mean row without far outliers, which would drag the origin away from all the rest."""
    spread = jnp.sum(jnp.abs(x - jnp.mean(x, axis=0)), axis=1, keepdims=True)
    inside = spread <= 4 * jnp.mean(spread)
    return jnp.sum(jnp.where(inside, x, 0), axis=0) / jnp.sum(inside, dtype=x.dtype)
