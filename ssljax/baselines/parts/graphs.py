"""The label-free half of the graph methods: a neighbour graph, or the user's own."""

from functools import partial

import jax
from jax import Array
from jax.experimental.sparse import BCOO
from jax.typing import ArrayLike

from ssljax.arrays import xp
from ssljax.contract import pytree
from ssljax.definitions import preparation
from ssljax.geometry.frame import METRIC, fit_frame
from ssljax.geometry.graph import Graph, components, from_edges, from_table, normalized, propagate
from ssljax.geometry.neighbors import (
    COUNTS,
    NEIGHBOR_SEARCH,
    Nearest,
    counted,
    local_scale,
    nearest,
)
from ssljax.geometry.transduction import PointCloud
from ssljax.settings import POSITIVE, Size, setting, size

N_NEIGHBORS = size(
    lambda sizes: 10, "Edges from each row. None: 10, or N - 1 if that is less.", of_others=True
)
EDGE_WIDTH = setting(0.5, POSITIVE, "Smaller values favour the nearest neighbours more.")
GRAPH = setting(
    None,
    None,
    "Your own non-negative weights (N, N), dense or ``BCOO``, in place of the neighbour graph. "
    "They are made symmetric, and lose their diagonal.",
)
_PROBES = 8  # Sums over many paths hardly notice a missed neighbour, so the search can be brief.
_LOG_RANGE = 12  # No edge is more than e^12 times weaker than one of the usual length.


@pytree
class Prepared:
    """The ``rows``, the ``graph`` S = D^-1/2 W D^-1/2 with W's degrees, and its components."""

    rows: PointCloud
    graph: Graph
    component: Array


def neighbor_weights(
    key: Array, points: Array, k: int, edge_width: ArrayLike, neighbor_search: str
) -> tuple[Array, Array]:
    """Each row's neighbours and the weights of the edges to them, both [N, k]."""
    neighbors = nearest(key, points, k, neighbor_search=neighbor_search, n_probes=_PROBES)
    return neighbors.index, edge_weights(neighbors, edge_width)


def edge_weights(neighbors: Nearest, edge_width: ArrayLike) -> Array:
    """[N, k]: the weights of the edges to these ``neighbors``."""
    reach = local_scale(neighbors, neighbors.index.shape[1])
    squared = (neighbors.distance / reach[:, None]) * (neighbors.distance / reach[neighbors.index])
    exponent = (squared - 1) / xp.square(xp.asarray(edge_width, xp.float32))
    return xp.exp(-xp.clip(exponent, -4 * _LOG_RANGE, _LOG_RANGE))


def own_graph(weights: Array | BCOO, n_rows: int) -> Graph:
    """(W + W^T) / 2 without its diagonal, from a dense or a sparse W [N, N]."""
    if weights.shape != (n_rows, n_rows):
        raise ValueError(f"graph must have shape {(n_rows, n_rows)}, not {weights.shape}.")
    if isinstance(weights, BCOO):
        (source, target), weight = xp.asarray(weights.indices).T, xp.asarray(weights.data)
    else:
        (source, target), weight = xp.indices(weights.shape).reshape(2, -1), weights.ravel()
    weight = xp.where(source == target, 0, weight.astype(xp.float32) / 2)
    ends = xp.minimum(xp.stack([source, target]), n_rows - 1)  # BCOO pads with (N, N).
    return from_edges(ends.ravel(), ends[::-1].ravel(), xp.tile(weight, 2), n_rows)


@preparation(None)
def prepare(
    key: Array,
    X: Array,
    *,
    n_neighbors: Size = N_NEIGHBORS,
    edge_width: ArrayLike = EDGE_WIDTH,
    graph: Array | BCOO | None = GRAPH,
    counts: Array | None = COUNTS,
    metric: str = METRIC,
    neighbor_search: str = NEIGHBOR_SEARCH,
) -> Prepared:
    """Join each row to its nearest rows. One result serves all the graph methods.

    An edge weighs :math:`\\exp(-d_{ij}^2 / (w^2 r_i r_j))`, up to a common factor, where w is
    ``edge_width`` and r is a row's distance to its last neighbour. The two directions of an edge
    are averaged.

    Parameters
    ----------
    {key and X}
    {settings}

    {prepared}

    Examples
    --------
    {six rows}
    >>> from ssljax.baselines import spreading
    >>> prepared = spreading.prepare(key, X)
    >>> spreading.train(key, prepared, y, spreading.Config(2)).probabilities.shape
    (6, 2)
    """
    frame, points = fit_frame(X, metric)
    if graph is None:
        index, weight = neighbor_weights(key, points, n_neighbors, edge_width, neighbor_search)
        edges = from_table(index, counted(index, weight, counts))
    else:
        edges = own_graph(graph, len(points))
    return Prepared(PointCloud(frame, points), normalized(edges), components(edges))


@jax.custom_jvp
def flow(graph: Graph, x: Array) -> Array:
    """``W @ x`` for x [N, C], which stays quick under ``vmap``."""
    return _flow(graph, x)


# JAX cannot transpose a custom_vmap, so derivatives take the plain product.
flow.defjvp(partial(jax.jvp, propagate))
_flow = jax.custom_batching.custom_vmap(propagate)


@_flow.def_vmap
def _flow_lanes(size: int, batched: list, graph: Graph, x: Array) -> tuple[Array, bool]:
    """Lanes on one graph become more columns: a gather of long rows is many times quicker."""
    if any(jax.tree.leaves(batched[0])):
        axes = jax.tree.map(lambda has_lanes: 0 if has_lanes else None, tuple(batched))
        return jax.vmap(propagate, axes)(graph, x), True
    columns = _flow(graph, x.swapaxes(0, 1).reshape(x.shape[1], -1))
    return columns.reshape(x.shape[1], size, -1).swapaxes(0, 1), True


def root_degree(graph: Graph) -> Array:
    """[N, 1] D^1/2 for degrees of mean 1. A row without edges gets 1, so that it can divide."""
    return xp.sqrt(xp.where(graph.degree > 0, graph.degree / xp.mean(graph.degree), 1))[:, None]
