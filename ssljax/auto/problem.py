"""The label-free half: every row in every view, and two graphs on the anchor rows."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.auto.diffusion import Diffusion, diffuse
from ssljax.auto.views import Seen, Views, fit_views, look
from ssljax.contract import pytree
from ssljax.geometry.blocks import map_blocks
from ssljax.geometry.frame import Frame, fit_frame
from ssljax.geometry.graph import Links, components
from ssljax.geometry.neighbors import nearest
from ssljax.geometry.transduction import link

MAX_ANCHORS = 10_000
_N_NEIGHBORS = 10
_ONE_WAY = (0.1, 1.0)  # The weight of one-way edges in the local graph, and in the angular one.


@pytree
class Rows:
    """What a model keeps of the training rows.

    Attributes:
        frame: From the user's rows to points.
        views: From points to their views.
        anchors: [2, M, R], the graphs' nodes in the local and the angular view.
        local: [N, R], every row in the local view, for ``suggest``.
        density: [N], from 1 in a crowd towards 0 for an outlier, likewise.
    """

    frame: Frame
    views: Views
    anchors: Array
    local: Array
    density: Array


@pytree
class Prepared:
    """The label-free work. Both graphs are stacked along a leading axis.

    Attributes:
        rows: The part that a model keeps.
        seen: Every row in every view.
        graphs: The local graph and the angular one, with their kernels.
        links: [2, N, voters], each row's anchors.
        component: [N], each row's connected component in the local graph.
    """

    rows: Rows
    seen: Seen
    graphs: Diffusion
    links: Links
    component: Array


def link_to_anchors(seen: Seen, anchors: Array) -> Links:
    """The rows' nearest anchors in both graphs: [2, rows, voters]."""
    return lax.map(lambda pair: link(*pair), (jnp.stack([seen.local, seen.angular]), anchors))


@partial(jax.jit, static_argnames=("metric", "neighbor_search", "max_anchors"))
def prepare(
    key: Array,
    X: Array,
    *,
    metric: str = "euclidean",
    neighbor_search: str = "auto",
    max_anchors: int = MAX_ANCHORS,
) -> Prepared:
    """Everything that needs no label, for X [N, D].

    Up to ``max_anchors`` rows, every row is a node of the graphs. Beyond, the views and graphs
    come from that many random rows, and the graph kernels have that rank.
    """
    frame, points = fit_frame(X, metric)
    n_rows = len(points)
    if min(n_rows, max_anchors) < 2:
        raise ValueError(f"A graph needs 2 rows: X has {n_rows}, and max_anchors={max_anchors}.")
    low_rank = n_rows > max_anchors
    chosen = jax.random.permutation(key, n_rows)[:max_anchors] if low_rank else slice(None)
    views = fit_views(key, points[chosen], neighbor_search)
    seen = map_blocks(partial(look, views), points, row_cost=points.shape[1])
    anchors = jnp.stack([seen.local[chosen], seen.angular[chosen]])

    def build(nodes: Array, one_way: Array) -> tuple[Diffusion, Array]:
        k = min(_N_NEIGHBORS, len(nodes) - 1)
        neighbors = nearest(key, nodes, k, neighbor_search=neighbor_search)
        return diffuse(key, neighbors, one_way), jnp.max(neighbors.distance, axis=1) ** 2

    one_way = jnp.array(_ONE_WAY, jnp.float32)
    graphs, reach = lax.map(lambda pair: build(*pair), (anchors, one_way))
    if low_rank:
        links = link_to_anchors(seen, anchors)
    else:
        own = jnp.broadcast_to(jnp.arange(n_rows)[:, None], (2, n_rows, 1))
        links = Links(own, jnp.ones(own.shape, jnp.float32))
    anchor = links.index[0, :, 0]
    component = components(jax.tree.map(lambda x: x[0], graphs.graph))[anchor]
    density = 1 / (1 + 5 * reach[0, anchor] / (jnp.mean(reach[0]) + 1e-20))
    rows = Rows(frame, views, anchors, seen.local, density)
    return Prepared(rows, seen, graphs, links, component)
