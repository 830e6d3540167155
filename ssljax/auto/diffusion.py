"""Three kernels on a neighbour graph, none of them ever held as a matrix.

L is the graph's normalised Laplacian, its M nodes are the anchor rows, and ``A = (L + eps)^-1``.

- walks: the inner products of A's columns, each at unit length. The kernel is about ``A^2``.
- gaps: those of the entries in L's eigenvectors whose eigenvalues are almost 0. They mark parts
  that hardly any edge joins, however long and thin. Without such parts the kernel vanishes.
- Poisson: ``D^-1/2 A D^-1/2``, the Green's function of Poisson learning.

Any other row is a weighted mean of its nearest anchors.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from ssljax.arrays import stage, xp
from ssljax.contract import pytree
from ssljax.geometry.distances import matmul, unit_rows
from ssljax.geometry.eigen import leading_eigenvectors
from ssljax.geometry.graph import Graph, Links, from_table, normalized, propagate
from ssljax.geometry.loops import repeat
from ssljax.geometry.neighbors import Nearest
from ssljax.geometry.transduction import interpolate

KERNELS = ("walks", "gaps", "Poisson")

# The ``eps`` of A, and enough steps to apply it: for a long reach, and for a short one.
_FAR, _NEAR = (0.02, 16), (0.3, 4)
_N_PROBES = 64
_N_EIGENVECTORS = 12


@pytree
class Diffusion:
    """A normalised graph, 1 / length [M] of the columns of A, and the gaps' features [M, 12]."""

    graph: Graph
    gain: Array
    gaps: Array


def _varying(graph: Graph, x: Array) -> Array:
    """x [M, C] without L's first eigenvector, which tells no rows apart."""
    constant = unit_rows(xp.sqrt(graph.degree))
    return x - constant[:, None] * matmul(constant, x)


@stage
def smooth(graph: Graph, x: Array, epsilon: Any, steps: Any) -> Array:
    """``eps * A @ x`` for x [M, C].

    Chebyshev iteration (Saad, 2003, Algorithm 12.1) on the spectrum [eps, 2 + eps]. A fixed
    number of steps is a fixed polynomial in L, so the kernels are exactly symmetric and
    positive semi-definite, however roughly it inverts.
    """
    middle = 1 + epsilon

    def step(_: int, state: tuple[Array, ...]) -> tuple[Array, ...]:
        before, now, rho = state
        next_rho = 1 / (2 * middle - rho)
        after = next_rho * (2 * (x + propagate(graph, now)) - rho * before)
        return now, after, next_rho

    start: tuple[Array, ...] = jnp.zeros_like(x), x / middle, jnp.float32(1 / middle)
    return epsilon * repeat(steps, step, start)[1]


def _walk(graph: Graph, x: Array) -> Array:
    """``eps * A @ x``, without the part that all rows share."""
    return smooth(graph, _varying(graph, x), *_FAR)


def _gap_features(key: Array, graph: Graph) -> Array:
    """[M, 12] eigenvectors, each damped by how far its eigenvalue is from 0."""
    n_anchors = len(graph.degree)
    # Vectors that have not converged overstate their eigenvalues, and so are only damped more.
    spectrum = leading_eigenvectors(key, graph, min(_N_EIGENVECTORS, n_anchors))
    values = xp.maximum(1 - spectrum.values, 0)
    almost_zero = xp.clip(values[-1] / 100, 1e-5, 2e-4)
    features = _varying(graph, spectrum.vectors) * n_anchors**0.5 / (1 + values / almost_zero)
    return features * xp.rsqrt(xp.sum(features * features, axis=1, keepdims=True) + 0.1)


def _edge_weights(neighbors: Nearest, one_way: Array) -> Array:
    """[M, k] weights that fall from 1 at a row's nearest neighbour to e^-3 at its last.

    Measuring from the nearest keeps that contrast in high dimensions, where distances hardly
    differ. An edge that only one end chose, as those to hubs and across classes tend to be,
    keeps the share ``one_way`` of its weight.
    """
    squares = neighbors.distance**2
    # Rounding in the search can leave near ties out of order.
    first, last = xp.min(squares, axis=1, keepdims=True), xp.max(squares, axis=1, keepdims=True)
    weight = xp.exp(-3 * (squares - first) / (1.001 * last - first + 1e-20))
    chose_back = neighbors.index[neighbors.index] == xp.arange(len(weight))[:, None, None]
    back = xp.sum(xp.where(chose_back, weight[neighbors.index], 0), axis=2)
    return one_way * weight + (1 - one_way) * xp.sqrt(weight * back)


def diffuse(key: Array, neighbors: Nearest, one_way: Array) -> Diffusion:
    """The kernels of the graph that joins each anchor to its ``neighbors``."""
    n_anchors = len(neighbors.index)
    graph = from_table(neighbors.index, _edge_weights(neighbors, one_way))
    gaps, graph = _gap_features(key, graph), normalized(graph)
    # A random projection keeps lengths: 64 columns give all M of them to about 9%.
    probes = xp.random.rademacher(key, (n_anchors, _N_PROBES), xp.float32)
    squares = xp.squared_lengths(_walk(graph, probes)) / _N_PROBES
    return Diffusion(graph, xp.rsqrt(squares + 1e-20), gaps)


def _inverse_root(graph: Graph) -> Array:
    return xp.rsqrt(graph.degree + 1e-20)[:, None]


def _sources(n_anchors: int, rows: Links) -> Array:
    """[M, L]: each linked row's weights on the anchors."""
    n_rows = len(rows.index)
    sources = xp.zeros((n_anchors, n_rows), xp.float32)
    return xp.at(sources)[rows.index, xp.arange(n_rows)[:, None]].add(rows.weight)


class Spread(NamedTuple):
    """L linked rows, spread over the anchors. Each of the ``KERNELS`` follows from this."""

    columns: Array  # [M, L], of ``eps * A``.
    gaps: Array  # [L, 12]
    gain: Array  # [L], 1 / length of the columns.
    source: Array  # [L], ``D^-1/2`` at the rows.


def spread(diffusion: Diffusion, rows: Links) -> Spread:
    """The costly step, which the kernels among the rows and those to the anchors share."""
    columns = _walk(diffusion.graph, _sources(len(diffusion.gaps), rows))
    gain = xp.rsqrt(xp.column_dots(columns, columns) + 1e-20)
    source = interpolate(rows, _inverse_root(diffusion.graph))[:, 0]
    return Spread(columns, interpolate(rows, diffusion.gaps), gain, source)


def gram(diffusion: Diffusion, rows: Links, found: Spread) -> Array:
    """[3, L, L]: the kernels among the rows."""
    walks = matmul(found.columns.T, found.columns) * found.gain * found.gain[:, None]
    poisson = interpolate(rows, found.columns * _inverse_root(diffusion.graph)) * found.source
    return xp.stack([walks, matmul(found.gaps, found.gaps.T), poisson])


def expand(diffusion: Diffusion, found: Spread, coefficients: Array) -> Array:
    """[3, M, G]: each kernel from the anchors to the rows, times its coefficients [3, L, G]."""
    (walks, gaps, poisson), graph = coefficients, diffusion.graph
    scores = [
        diffusion.gain[:, None] * _walk(graph, matmul(found.columns, found.gain[:, None] * walks)),
        matmul(diffusion.gaps, matmul(found.gaps.T, gaps)),
        _inverse_root(graph) * matmul(found.columns, found.source[:, None] * poisson),
    ]
    return xp.stack(scores)


def average(diffusion: Diffusion, values: Array, *, far: bool) -> Array:
    """The mean of ``values`` [C, M] along random walks of about 50 steps, or about 3.

    A walk's first node does not count.
    """
    epsilon, steps = _FAR if far else _NEAR
    root = _inverse_root(diffusion.graph)
    smoothed = smooth(diffusion.graph, values.T / root, epsilon, steps) * root
    return (1 + epsilon) * xp.ascontiguousarray(smoothed.T) - epsilon * values


def affinity(diffusion: Diffusion, rows: Links) -> Array:
    """[S, S]: A among S linked rows, scaled to a unit diagonal."""
    spread_out = smooth(diffusion.graph, _sources(len(diffusion.gaps), rows), *_FAR)
    found = interpolate(rows, spread_out)
    scale = xp.rsqrt(xp.diag(found) + 1e-20)
    return found * scale * scale[:, None]
