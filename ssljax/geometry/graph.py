"""A sparse symmetric graph, and products with its weight matrix W."""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.contract import pytree
from ssljax.geometry.blocks import take
from ssljax.geometry.neighbors import Nearest, local_scale
from ssljax.geometry.sorting import argsort_below

_WIDTH = 16


@pytree
class Graph:
    """W in strips of 16 edges, since gathering is many times quicker than scattering.

    Strip n holds the first edges of row n. The strips after the N-th hold the rest of the
    longer rows. Spare slots have weight 0.

    Attributes:
        index: [N + E, 16], the far end of each edge.
        weight: [N + E, 16].
        owner: [E], the row of each extra strip (N if it is spare).
        degree: [N], the row sums of W.
    """

    index: Array
    weight: Array
    owner: Array
    degree: Array


def from_edges(source: Array, target: Array, weight: Array, n_rows: int) -> Graph:
    """W from its entries [E], with both directions listed. Repeated entries add up."""
    order = argsort_below(source, n_rows)
    count = jnp.zeros(n_rows, jnp.int32).at[source].add(1)
    end = jnp.cumsum(count)
    extra = jnp.maximum(count - 1, 0) // _WIDTH
    extra_end = jnp.cumsum(extra)
    strip = jnp.arange(len(source) // _WIDTH)
    owner = jnp.searchsorted(extra_end, strip, side="right")

    row = jnp.concatenate([jnp.arange(n_rows), owner])
    number = jnp.concatenate([jnp.zeros_like(count), 1 + strip - (extra_end - extra)[owner]])
    position = ((end - count)[row] + number * _WIDTH)[:, None] + jnp.arange(_WIDTH)
    used = (position < end[row, None]) & (row[:, None] < n_rows)
    edge = order[position]
    return Graph(
        jnp.where(used, target[edge], 0).astype(jnp.int32),
        jnp.where(used, weight[edge], 0),
        owner,
        jax.ops.segment_sum(weight, source, n_rows),
    )


def from_table(index: Array, weight: Array) -> Graph:
    """W = (A + A^T) / 2, where row n of A has ``weight[n]`` in the columns ``index[n]``."""
    n_rows, k = index.shape
    rows, columns = jnp.repeat(jnp.arange(n_rows, dtype=index.dtype), k), index.ravel()
    source, target = jnp.concatenate([rows, columns]), jnp.concatenate([columns, rows])
    return from_edges(source, target, jnp.tile(weight.ravel() / 2, 2), n_rows)


def self_tuning_weights(neighbors: Nearest, *, rank: int = 7) -> Array:
    """[N, k] ``exp(-d^2 / (s_n s_k))``, with s the distance to the ``rank``-th neighbour.

    Zelnik-Manor and Perona (2004). The exponent is capped, so that no outlier is cut off.
    """
    scale = local_scale(neighbors, rank)
    exponent = (neighbors.distance / scale[:, None]) * (neighbors.distance / scale[neighbors.index])
    return jnp.exp(-jnp.minimum(exponent, 12))


def gather_sum(index: Array, weight: Array, x: Array) -> Array:
    """``sum_k weight[n, k] * x[index[n, k]]``, [M, C], for a narrow table [M, k] and x [N, C]."""
    # Written out slot by slot, this compiles to one loop that never holds [M, k, C]. It stays
    # one loop only while its result is not sliced.
    terms = (weight[:, slot, None] * take(x, index[:, slot]) for slot in range(index.shape[1]))
    return reduce(jnp.add, terms)


def propagate(graph: Graph, x: Array) -> Array:
    """``W @ x`` for x [N, C]."""
    n_rows = len(x)
    first = gather_sum(graph.index[:n_rows], graph.weight[:n_rows], x)
    rest = gather_sum(graph.index[n_rows:], graph.weight[n_rows:], x)
    return first.at[graph.owner].add(rest, mode="drop")


def normalized(graph: Graph) -> Graph:
    """``D^-1/2 W D^-1/2``, whose eigenvalues lie in [-1, 1]. It keeps W's ``degree``."""
    inverse_root = jnp.where(graph.degree > 0, lax.rsqrt(graph.degree), 0)
    near = jnp.concatenate([inverse_root, inverse_root[graph.owner]])
    weight = graph.weight * near[:, None] * inverse_root[graph.index]
    return Graph(graph.index, weight, graph.owner, graph.degree)


def components(graph: Graph) -> Array:
    """[N]: the lowest row number in each row's connected component."""
    n_rows = len(graph.degree)

    def merge(state: tuple[Array, Array]) -> tuple[Array, Array]:
        root = state[0]
        seen = jnp.min(jnp.where(graph.weight > 0, root[graph.index], n_rows), axis=1)
        seen = jnp.minimum(root, seen[:n_rows].at[graph.owner].min(seen[n_rows:], mode="drop"))
        # Telling the old root, and then jumping, crosses a long chain in about log N rounds.
        merged = seen.at[root].min(seen)
        merged = merged[merged[merged]]
        return merged, jnp.any(merged != root)

    start = jnp.arange(n_rows, dtype=jnp.int32), jnp.array(True)
    return lax.while_loop(lambda state: state[1], merge, start)[0]


def reached_by(group: Array, labelled: Array) -> Array:
    """[N]: whether each row's ``group`` (a component, a cluster) holds a labelled row."""
    return jnp.zeros_like(labelled).at[group].max(labelled)[group]
