"""What the vote sees: figures on each expert, each class and the task. None needs a hidden label.

Scores are [E, G, rows], with the rows last, since a CPU reduces quickly across the other axes.
"""

import math
from collections.abc import Sequence

from jax import Array

from ssljax.arrays import xp
from ssljax.auto.experts import Expert, separate_scores
from ssljax.auto.first_round import Labelled
from ssljax.auto.problem import Prepared, Sample
from ssljax.contract import pytree
from ssljax.geometry.distances import matmul


@pytree
class VoteInputs:
    """The experts' scores with no mean and a spread of 1, and the features that the vote sees.

    Attributes
    ----------
    scores, held_out
        [E, G, n] on a sample of the rows, and [E, G, L] on the labelled rows.
    size
        [E], the spread of each expert's raw scores.
    lean, spread
        [E, G]: each class's mean score, and the log of its standard deviation, in sizes.
    experts, classes, task
        The features: [E, ...], [G, ...] and a vector.
    """

    scores: Array
    held_out: Array
    size: Array
    lean: Array
    spread: Array
    experts: Array
    classes: Array
    task: Array


def _centered(x: Array, axis: int) -> Array:
    return x - xp.mean(x, axis=axis, keepdims=True)


def _correlation(a: Array, b: Array) -> Array:
    """Of two arrays [..., G, rows] that have no mean."""
    dot = xp.inner_sums
    return dot(a, b) / xp.sqrt(dot(a, a) * dot(b, b) + 1e-6)


def winners(scores: Array) -> Array:
    """The best classes, one-hot [..., G, rows]. Compiled, no score need equal the maximum."""
    return xp.lowest_one_hot(-scores.reshape(-1, *scores.shape[-2:])).reshape(scores.shape)


def _evenness(shares: Array) -> Array:
    """The entropy of shares [..., G], from 0 to 1."""
    return -xp.sum(shares * xp.log(shares + 1e-6), axis=-1) / math.log(max(shares.shape[-1], 2))


def _on_labels(held_out: Array, labels: Array) -> list[Array]:
    """How well scores [..., G, L] foretell ``labels`` [G, L]. Slots of zeros do not count."""
    counted = xp.sum(labels, axis=0) * (xp.max(xp.abs(held_out), axis=-2) > 0)
    count, chance = xp.sum(counted, axis=-1), 1 / len(labels)

    def mean(x: Array) -> Array:
        return xp.sum(x * counted, axis=-1) / (count + 1)

    chances = xp.sum(xp.softmax(1.5 * held_out, axis=-2) * labels, axis=-2)
    is_right = xp.sum(winners(held_out) * labels, axis=-2)
    targets = _centered(labels, 0)
    return [
        _correlation(held_out * counted[..., None, :], targets),
        mean(xp.log(chances + 0.1 * chance) - math.log(1.1 * chance)),
        mean(is_right - chance),
        mean(xp.sum(xp.clip(held_out, -4, 4) * targets, axis=-2)),
    ]


def _on_rows(scores: Array, lean: Array, sample: Sample) -> list[Array]:
    """How clear-cut the scores [..., G, rows] are, how even, and how smooth on both graphs."""
    own = scores[..., : sample.n_random]
    leaning = scores + lean[..., None]
    is_best = winners(leaning)
    lead = xp.max(leaning, axis=-2) - xp.max(leaning - 1e3 * is_best, axis=-2)
    lead, shares = lead[..., : sample.n_random], xp.mean(is_best[..., : sample.n_random], axis=-1)
    mean_lead, chance = xp.mean(lead, axis=-1), xp.sum(shares * shares, axis=-1)
    features = [
        mean_lead,
        xp.mean(xp.exp(-3 * lead), axis=-1),
        xp.mean(xp.max(own, axis=-2), axis=-1),
        xp.log(xp.mean(xp.square(xp.square(own)), axis=(-2, -1)) + 0.5),
        _evenness(shares),
    ]
    n_pairs = sample.neighbors.shape[1]
    for neighbor in sample.neighbors:
        likeness = _correlation(scores[..., :n_pairs], xp.take(scores, neighbor, -1, mode="clip"))
        both = is_best[..., :n_pairs] * xp.take(is_best, neighbor, -1, mode="clip")
        cut = xp.maximum(1 - xp.sum(both, axis=(-2, -1)) / n_pairs, 0)
        features += [xp.log(1.01 - likeness), xp.log((cut + 0.01) / (xp.abs(1 - chance) + 0.01))]
    return features


def _of_classes(
    scores: Array, lean: Array, at_labels: Array, labelled: Labelled, prepared: Prepared
) -> list[Array]:
    """Signs of a class's size: a rare class's labels lie in the tail of its scores, apart."""
    labels, density = labelled.labels.T, prepared.rows.density
    counts, n_classes = xp.sum(labels, axis=1), len(labels)
    spread = xp.sqrt(xp.mean(xp.square(scores), axis=1)) + 1e-6
    standard, is_best = scores / spread[:, None], winners(scores + lean[:, None])

    def of_labels(x: Array) -> Array:
        return xp.sum(labels * x, axis=1) / (counts + 0.5)

    def remoteness(x: Array) -> Array:
        return xp.log(xp.maximum(1 / x - 1, 0) + 0.1)

    sampled = remoteness(density[prepared.sample.rows[: scores.shape[1]]])
    lengths = xp.squared_lengths(labelled.rows.embedded.robust)
    return [
        xp.log(labelled.shares),
        xp.log(xp.mean(is_best, axis=1) + 0.1 / n_classes),
        lean,
        xp.log(spread),
        xp.arcsinh(xp.mean(standard * standard * standard, axis=1)),
        of_labels(xp.clip(at_labels / spread[:, None], -5, 5)),
        of_labels(remoteness(density[labelled.numbers]) - xp.mean(sampled)),
        of_labels(xp.log(lengths + 0.1)),
        matmul(is_best, sampled - xp.mean(sampled)) / (xp.sum(is_best, axis=1) + 3),
    ]


def _of_task(labelled: Labelled, prepared: Prepared) -> Array:
    counts, n_rows = xp.sum(labelled.labels, axis=0), len(prepared.component)
    figures = [
        xp.log(xp.mean(counts)),
        xp.log(xp.sum(counts)),
        xp.float32(math.log(len(counts))),
        xp.float32(math.log(n_rows / len(counts))),
        xp.mean(counts == 1, dtype=xp.float32),
        xp.minimum(xp.std(counts) / xp.sqrt(xp.mean(counts)), 1),  # 0 if someone chose the counts.
    ]
    return xp.concatenate([xp.stack(figures), prepared.traits])


def of_experts(experts: Sequence[Expert], labelled: Labelled, prepared: Prepared) -> VoteInputs:
    """All that the vote may know of these experts."""
    sample, labels = prepared.sample, labelled.labels.T
    raw = separate_scores(experts, prepared.placed.take(sample.rows), labelled.landmarks)
    mean = xp.mean(raw[..., : sample.n_random], axis=2)
    scores = _centered(raw - mean[..., None], 1)
    variance = xp.squared_lengths(scores[..., : sample.n_random]) / sample.n_random
    size = xp.sqrt(xp.mean(variance, axis=1) + 1e-6 * xp.mean(mean * mean, axis=1)) + 1e-15
    scores, lean = scores / size[:, None, None], _centered(mean, 1) / size[:, None]
    spread = xp.log(xp.sqrt(variance) / size[:, None] + 0.1)
    held_out = _centered(xp.stack([expert.held_out for expert in experts]), 1) / size[:, None, None]

    consensus = xp.mean(scores, axis=0)
    on_labels = _on_labels(held_out, labels)
    # Evidence grows with the root of the labels: these are not independent trials.
    evidence = [xp.sqrt(xp.sum(labels)) * (clue - xp.mean(clue)) for clue in on_labels[:2]]
    of_experts = [
        *evidence,
        *on_labels,
        *_on_rows(scores, lean, sample),
        _correlation(scores, consensus),
        xp.log(xp.sqrt(xp.mean(lean * lean, axis=1)) + 0.05),
        xp.std(spread, axis=1),
        xp.log(xp.clip(size, 1e-3, 1)),
    ]
    own = consensus[:, : sample.n_random]
    at_labels = xp.mean(held_out - lean[..., None], axis=0)
    of_classes = _of_classes(own, xp.mean(lean, axis=0), at_labels, labelled, prepared)
    return VoteInputs(
        scores=scores,
        held_out=held_out,
        size=size,
        lean=lean,
        spread=spread,
        experts=xp.stack(of_experts, axis=1),
        classes=_centered(xp.stack(of_classes, axis=1), 0),
        task=_of_task(labelled, prepared),
    )


def of_outcome(
    inputs: VoteInputs,
    weights: Array,
    logits: Array,
    held_out: Array,
    labels: Array,
    sample: Sample,
) -> Array:
    """Signs of the error of a vote that gave ``logits`` [G, n] and ``held_out`` ones [G, L]."""
    lean = xp.mean(logits[:, : sample.n_random], axis=1)
    scores = _centered(logits - lean[:, None], 0)
    size = xp.sqrt(xp.mean(xp.square(scores))) + 1e-6
    is_best, n_labels = winners(logits), xp.sum(labels)
    agreement = xp.mean(xp.sum(winners(inputs.scores + inputs.lean[..., None]) * is_best, 1), 1)
    wrong = n_labels - xp.sum(winners(held_out) * labels)
    figures = [
        xp.log(1.003 - xp.mean(xp.max(xp.softmax(logits, axis=0), axis=0))),
        xp.log(size),
        xp.log((xp.maximum(wrong, 0) + 0.5) / (n_labels + 1)),
        xp.mean(agreement),
        xp.sum(weights * agreement),
        xp.max(weights),
        *_on_labels(held_out / size, labels),
        *_on_rows(scores / size, _centered(lean, 0) / size, sample),
    ]
    means = xp.mean(inputs.experts[:, 2:], axis=0)
    return xp.concatenate([xp.stack(figures), means, inputs.task])
