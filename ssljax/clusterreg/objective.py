"""The loss (Eqs. 1 and 8).

Both of its terms are a weighted sum of losses between a row's output and some rows' labels. A
labelled row has one teacher, itself, with weight 1. An unlabelled row has its V neighbours,
each with weight ``lam * max(q_n) * P(q_n, q_k) / V``.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import xlogy
from jax.typing import ArrayLike

from ssljax.clusterreg.penalty import Neighbors, sin_power
from ssljax.contract import check_labels, check_rows, pytree
from ssljax.geometry.blocks import take

RowLoss = Callable[[Array, Array], Array]  # Logits [M, G], labels [M, G] -> [M].


@pytree
class Teachers:
    """The rows whose labels each row learns from, and their weights: both [V, N]."""

    index: Array
    weight: Array


def cross_entropy(logits: Array, labels: Array) -> Array:
    """Eq. 7 summed over the classes, ``-sum(y ln(f / y))``, with f = softmax(logits)."""
    return jnp.sum(xlogy(labels, labels) - labels * jax.nn.log_softmax(logits), axis=-1)


def squared_error(logits: Array, labels: Array) -> Array:
    """``sum((f - y)^2)``, with f = softmax(logits): the other loss that the paper names."""
    return jnp.sum(jnp.square(jax.nn.softmax(logits) - labels), axis=-1)


def penalties(neighbors: Neighbors, kappa: ArrayLike, n_neighbors: ArrayLike) -> Array:
    """[N, width]: Eq. 2 for the first ``n_neighbors`` columns of the table, and 0 after them."""
    in_use = jnp.arange(neighbors.index.shape[1]) < n_neighbors
    return jnp.where(in_use, sin_power(neighbors.similarity, kappa), 0)


def teachers(
    y: Array,
    memberships: Array,
    neighbors: Neighbors,
    lam: ArrayLike,
    kappa: ArrayLike,
    n_neighbors: ArrayLike | None = None,
) -> Teachers:
    """The weights of Eq. 1. ``n_neighbors`` (default: all) selects a prefix of the table."""
    n_rows, width = neighbors.index.shape
    check_labels(y, n_rows)
    if len(memberships) != n_rows:
        raise ValueError(f"memberships has {len(memberships)} rows, but neighbors has {n_rows}.")
    n_neighbors = width if n_neighbors is None else n_neighbors
    density = jnp.max(memberships, axis=1, keepdims=True)
    weight = lam * density / n_neighbors * penalties(neighbors, kappa, n_neighbors)
    labelled = jnp.asarray(y)[:, None] >= 0
    own = jnp.arange(n_rows, dtype=neighbors.index.dtype)[:, None]
    return Teachers(
        jnp.where(labelled, own, neighbors.index).T,
        jnp.where(labelled, jnp.arange(width) == 0, weight).T,
    )


def with_given(pseudo_labels: Array, y: Array) -> Array:
    """The paper's y-hat [N, G]: the given label where there is one. A constant in gradients."""
    check_rows(pseudo_labels, name="The class scores")
    check_labels(y, len(pseudo_labels))
    given = jax.nn.one_hot(y, pseudo_labels.shape[1], dtype=pseudo_labels.dtype)
    return lax.stop_gradient(jnp.where(jnp.asarray(y)[:, None] >= 0, given, pseudo_labels))


def weighted_labels(teachers: Teachers, labels: Array) -> Array:
    """[N, G]: ``sum_k weight[k, n] * labels[index[k, n]]``."""

    def add(k: Array, total: Array) -> Array:
        index = lax.dynamic_index_in_dim(teachers.index, k, keepdims=False)
        weight = lax.dynamic_index_in_dim(teachers.weight, k, keepdims=False)
        return total + weight[:, None] * take(labels, index)

    # A scan over the tables would, under vmap, transpose them at every call.
    zero = jnp.zeros(labels.shape, jnp.result_type(labels, teachers.weight))
    return lax.fori_loop(0, len(teachers.index), add, zero, unroll=10)


def mean_loss(logits: Array, teachers: Teachers, labels: Array, row_loss: RowLoss) -> Array:
    """Eq. 1 for the rows of ``logits`` and ``teachers``; ``labels`` covers all rows."""
    each = jax.vmap(row_loss, in_axes=(None, 0))(logits, labels[teachers.index])
    if each.shape != teachers.weight.shape:
        raise ValueError("row_loss must map logits and labels, both [M, G], to losses [M].")
    return jnp.sum(teachers.weight * each) / len(logits)


def loss(
    logits: Array,
    y: Array,
    memberships: Array,
    neighbors: Neighbors,
    *,
    lam: ArrayLike,
    kappa: ArrayLike,
    pseudo_labels: Array | None = None,
) -> Array:
    """Eq. 8, with its entropy term and without weight decay.

    ``E = (sum_labelled KL(y_n, f_n) + sum_unlabelled lam max(q_n) / V sum_k P_nk KL(yhat_k, f_n))
    / N``, where f is the softmax of ``logits`` [N, G]. An unlabelled neighbour's yhat is its
    row of ``pseudo_labels`` (default: its f), and no gradient passes through it.

    >>> from ssljax.clusterreg import top_neighbors
    >>> q = jnp.array([[0.9, 0.1], [0.9, 0.1], [0.1, 0.9], [0.1, 0.9]])
    >>> y = jnp.array([0, -1, 1, -1])
    >>> round(float(loss(jnp.zeros((4, 2)), y, q, top_neighbors(q, 1), lam=0.2, kappa=5.0)), 3)
    0.409
    """
    if pseudo_labels is None:
        pseudo_labels = jax.nn.softmax(logits)
    elif pseudo_labels.shape != logits.shape:
        raise ValueError(f"pseudo_labels is {pseudo_labels.shape}, but logits is {logits.shape}.")
    table = teachers(y, memberships, neighbors, lam, kappa)
    return mean_loss(logits, table, with_given(pseudo_labels, y), cross_entropy)


def targets(
    pseudo_labels: Array,
    y: Array,
    memberships: Array,
    neighbors: Neighbors,
    *,
    lam: ArrayLike,
    kappa: ArrayLike,
) -> Array:
    """Eq. 8's neighbour sum, folded into one weighted target a row: [N, G].

    The mean of ``optax.softmax_cross_entropy(logits, targets)`` is ``loss`` plus a constant. It
    is a sum over rows, so index the targets to train on minibatches, and refresh them from the
    network's probabilities now and then. A row sums to its weight, not to 1.

    >>> from ssljax.clusterreg import top_neighbors
    >>> q = jnp.array([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]])
    >>> y, guess = jnp.array([0, -1, 1, -1]), jnp.full((4, 2), 0.5)
    >>> targets(guess, y, q, top_neighbors(q, 1), lam=0.5, kappa=5.0)[:2].round(2).tolist()
    [[1.0, 0.0], [0.5, 0.0]]
    """
    table = teachers(y, memberships, neighbors, lam, kappa)
    return weighted_labels(table, with_given(pseudo_labels, y))
