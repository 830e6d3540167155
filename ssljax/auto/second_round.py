"""The experts that learn from the unlabelled rows, starting from the first vote's guesses.

Some repeat two steps on the anchor rows: fit class means to the guesses, and let those guess
again. The others average the guesses along a graph. Guesses and scores are [G, M].
"""

from typing import NamedTuple

import jax
from jax import Array

from ssljax.arrays import xp
from ssljax.auto import diffusion
from ssljax.auto.experts import GRAPHS, Expert, view
from ssljax.auto.first_round import Labelled
from ssljax.auto.problem import Prepared
from ssljax.auto.shares import balanced
from ssljax.auto.views import Embedding
from ssljax.geometry.distances import matmul
from ssljax.geometry.graph import Links
from ssljax.geometry.transduction import interpolate

_SHARPNESS = 3


class Means(NamedTuple):
    """Soft k-means in a view, with each column weighted by how well it parts the classes."""

    name: str
    view: str
    steps: int
    balances: bool  # Whether every class keeps its share of the rows.
    relevance: int | None = None  # The power of Fisher's ratio in a column's weight.
    from_labels: bool = False  # Whether it starts from the labelled rows, and not from the vote.


_MEANS = (
    Means("balanced means", "robust", 4, True),
    Means("weighted columns", "robust", 2, False, 1),
    Means("chosen columns", "robust", 1, True, 1, from_labels=True),
    Means("spreads", "magnitudes", 1, False, 0),
    Means("components", "denoised", 5, False, 0),
    Means("discriminant", "whitened", 4, True),
)


def _guesses(scores: Array, shares: Array | None) -> Array:
    """Probabilities that do not depend on the scale of the scores, in these ``shares`` if any."""
    scores = scores - xp.mean(scores, axis=0)
    size = xp.sqrt(xp.mean(xp.square(scores - xp.mean(scores, axis=1, keepdims=True)))) + 1e-20
    guesses = xp.softmax(scores * (_SHARPNESS / size), axis=0)
    return guesses if shares is None else balanced(guesses, shares, 4)


def _means(
    how: Means, anchors: Embedding, copies: Array, labelled: Labelled, start: Array, shares: Array
) -> Expert:
    """``copies`` [M] are the anchors' weights, with a mean of 1."""
    points = view(how.view, anchors)
    center = matmul(copies, points) / len(points)
    points, given = points - center, view(how.view, labelled.rows.embedded) - center
    # An even yes-or-no column has one magnitude. Its rounding error must not pass for a signal.
    varies = xp.max(xp.abs(points), axis=0) > 1e-3 * xp.abs(center)
    points, given = points * varies, given * varies
    squares, labels = xp.square(points), labelled.labels.T
    variance = matmul(copies, squares) / len(points)
    given_sums, counts = matmul(labels, given), xp.sum(labels, axis=1)

    def fit(guesses: Array) -> tuple[Array, ...]:
        guesses = guesses * copies
        mass = (xp.sum(guesses, axis=1) + counts + 1e-3)[:, None]
        means = (matmul(guesses, points) + given_sums) / mass
        metric = xp.ones_like(variance)
        if how.relevance is not None:
            between = xp.sum(mass * means * means, axis=0) / xp.sum(mass)
            within = xp.maximum(variance - between, 0.1 * variance) + 1e-3 * xp.mean(variance)
            ratio = between / (within + 1e-20)
            metric = (ratio / (xp.max(ratio) + 1e-20)) ** how.relevance / (within + 1e-10)
        slopes = means * metric
        return slopes, -0.5 * xp.sum(slopes * means, axis=1, keepdims=True), metric, mass

    def guess_again(_: int, guesses: Array) -> Array:
        slopes, offset, metric, mass = fit(guesses)
        # In many dimensions a row's pull on its own mean would hold it there.
        own = guesses * copies * matmul(squares, metric) / mass
        return _guesses(matmul(slopes, points.T) + offset - own, shares if how.balances else None)

    guesses = xp.fori_loop(0, how.steps - 1, guess_again, start * (not how.from_labels))
    slopes, offset, metric, mass = fit(guesses)
    own = (
        (1 + (not how.from_labels)) * labels * matmul(xp.square(given), metric) / mass
    )  # Once given, once guessed.
    return Expert(
        weights=slopes,
        offset=offset[:, 0] - matmul(slopes, center),
        held_out=matmul(slopes, given.T) + offset - own,
        name=how.name,
        basis=how.view,
        assumption="cluster",
    )


def _on_graph(graph: diffusion.Diffusion, links: Links, start: Array, even: Array) -> tuple:
    """Two experts' scores at the nodes [2, G, M], and at the labelled rows [2, G, L]."""
    near, far = diffusion.average(graph, start, far=False), diffusion.average(graph, even, far=True)
    return xp.stack([near, far]), xp.stack([interpolate(links, x.T).T for x in (near, far)])


def second_round(
    prepared: Prepared, labelled: Labelled, first_vote: Array, shares: Array
) -> list[Expert]:
    """Train on the ``first_vote``'s logits [G, M]. Some experts keep the classes' ``shares``."""
    start = _guesses(first_vote, None)
    even = _guesses(first_vote - xp.mean(first_vote, axis=1, keepdims=True), shares)
    anchors, copies = prepared.at_anchors.embedded, prepared.counts[prepared.anchor_rows]
    experts = [
        _means(
            how,
            anchors,
            copies / xp.mean(copies),
            labelled,
            even if how.balances else start,
            shares,
        )
        for how in _MEANS
    ]
    pairs = prepared.graphs, labelled.rows.links
    found = xp.map(lambda pair: _on_graph(pair[0], pair[1], start, even), pairs)
    for g, basis in enumerate(GRAPHS):
        for e, name in enumerate(("neighbours", "diffusion")):
            weights, held_out = jax.tree.map(lambda x, at=(g, e): x[at], found)
            described = {"name": f"{basis}, {name}", "basis": basis, "assumption": "manifold"}
            experts.append(Expert(weights, xp.zeros_like(shares), held_out, **described))
    return experts
