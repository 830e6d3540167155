"""What every expert is: class scores that are linear in one of a few bases.

So any weighted sum of experts is again one matrix for each basis, and a model need keep no more.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import jax
from jax import Array

from ssljax.arrays import xp
from ssljax.auto.relevance import weighted_kernel
from ssljax.auto.views import Embedding
from ssljax.contract import pytree, static
from ssljax.geometry.blocks import map_blocks
from ssljax.geometry.distances import matmul, squared_distances
from ssljax.geometry.graph import Links

ASSUMPTIONS = ("none", "cluster", "manifold")

# The bases, in the order of a saved model's arrays.
KERNELS = ("gaussian", "linear", "exponential", "denoised gaussian", "clusters", "relevant")
GRAPHS = ("local graph", "angular graph")
VIEWS = ("robust", "magnitudes", "whitened", "denoised", "angular")


@pytree
class Expert:
    """Scores ``weights @ features + offset``, for G classes and L labelled rows.

    Attributes
    ----------
    weights
        [G, width]. The features are a kernel with the labelled rows, a row's links to the nodes
        of a graph, or its coordinates in a view.
    offset
        [G].
    held_out
        [G, L], the scores of each labelled row without the help of its own label.
    """

    weights: Array
    offset: Array
    held_out: Array
    name: str = static()
    basis: str = static()
    assumption: str = static()


@pytree
class Placed:
    """Rows in every view, and their ``links`` [2, rows, voters] to the nodes of both graphs."""

    embedded: Embedding
    links: Links

    def take(self, rows: Array) -> "Placed":
        """Some of the rows."""

        def along(axis: int, tree: Any) -> Any:
            return jax.tree.map(lambda x: xp.take(x, rows, axis, mode="clip"), tree)

        return Placed(along(0, self.embedded), along(1, self.links))


@pytree
class Landmarks:
    """The labelled rows in every view, and the columns' ``relevance`` [D] to their labels."""

    embedded: Embedding
    relevance: Array


def kernel(name: str, landmarks: Landmarks, b: Embedding) -> Array:
    """[landmarks, len(b)]: one of the ``KERNELS``."""
    a = landmarks.embedded
    match name:
        case "relevant":
            return weighted_kernel(landmarks.relevance[None], a.robust, b.robust)
        case "gaussian":
            return xp.exp(-0.25 * squared_distances(a.robust, b.robust))
        case "linear":
            return matmul(a.whitened, b.whitened.T) + 0.3
        case "exponential":
            return xp.exp(-0.5 * xp.sqrt(squared_distances(a.whitened, b.whitened) + 1e-3))
        case "denoised gaussian":
            return xp.exp(-0.5 * squared_distances(a.denoised, b.denoised))
    return matmul(a.clusters, b.clusters.T)


def view(name: str, rows: Embedding) -> Array:
    """[rows, width]: one of the ``VIEWS``. Magnitudes tell a tight class from a scattered one."""
    return xp.abs(rows.robust) if name == "magnitudes" else getattr(rows, name)


def _apply(basis: str, weights: Array, rows: Placed, labelled: Landmarks) -> Array:
    """[C, rows], for ``weights`` [C, width]."""
    if basis in KERNELS:
        return matmul(weights, kernel(basis, labelled, rows.embedded))
    if basis in VIEWS:
        return matmul(weights, view(basis, rows.embedded).T)
    index, share = (x[GRAPHS.index(basis)].T for x in (rows.links.index, rows.links.weight))
    return xp.sum(xp.take(weights, index, 1, mode="clip") * share, axis=1)


def separate_scores(experts: Sequence[Expert], rows: Placed, labelled: Landmarks) -> Array:
    """[E, G, rows]: each expert's scores."""
    found: dict[str, Array] = {}
    for basis in dict.fromkeys(expert.basis for expert in experts):
        members = [expert for expert in experts if expert.basis == basis]
        scores = _apply(basis, xp.concatenate([e.weights for e in members]), rows, labelled)
        names = [expert.name for expert in members]
        found.update(zip(names, scores.reshape(len(members), -1, scores.shape[1]), strict=True))
    scores = xp.stack([found[expert.name] for expert in experts])
    return scores + xp.stack([expert.offset for expert in experts])[:, :, None]


def combine(experts: Sequence[Expert], gains: Array) -> tuple[dict[str, Array], Array]:
    """Each basis's weights, and the offset [G], of the experts times their ``gains`` [E, G]."""
    weights: dict[str, Array] = {}
    for expert, gain in zip(experts, gains, strict=True):
        # Only differences between the classes count, and each class has a gain of its own.
        centered = expert.weights - xp.mean(expert.weights, axis=0)
        weights[expert.basis] = weights.get(expert.basis, 0) + gain[:, None] * centered
    offsets = xp.stack([expert.offset for expert in experts])
    return weights, xp.sum(gains * (offsets - xp.mean(offsets, axis=1, keepdims=True)), axis=0)


def summed_scores(weights: dict[str, Array], rows: Placed, labelled: Landmarks) -> Array:
    """[rows, G]: the scores of ``combine``'s weights, without the offset."""

    def score(block: Array) -> Array:
        some = rows.take(block)
        return reduce(xp.add, (_apply(*pair, some, labelled) for pair in weights.items())).T

    (n_rows, n_columns), n_classes = rows.embedded.robust.shape, len(weights[GRAPHS[0]])
    row_cost = len(labelled.embedded.robust) + n_columns + n_classes
    return map_blocks(score, xp.arange(n_rows), row_cost=row_cost)
