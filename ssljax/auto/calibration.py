"""From the vote's logits to probabilities that are right as often as they say."""

from jax import Array
from jax.typing import ArrayLike

from ssljax.arrays import xp
from ssljax.auto.features import winners
from ssljax.auto.shares import factors
from ssljax.geometry.distances import matmul

_SHARPNESSES = [2 ** (n / 2) for n in range(-12, 11)]
_SINKHORN_STEPS = 40


def mean_doubt(probabilities: Array, is_open: Array, counts: ArrayLike = 1) -> Array:
    """One minus the mean top probability [..., G, n] of the open rows, or of all if none is."""
    counted = (is_open | ~xp.any(is_open)).astype(xp.float32) * counts
    return xp.sum((1 - xp.max(probabilities, axis=-2)) * counted, axis=-1) / xp.sum(counted)


def sharpness(logits: Array, is_open: Array, error: Array) -> Array:
    """The factor on ``logits`` [G, n] at which the open rows' mean doubt is this ``error``."""
    tried = xp.array(_SHARPNESSES, xp.float32)
    doubts = mean_doubt(xp.softmax(tried[:, None, None] * logits, axis=1), is_open)
    return xp.exp(xp.interp(-error, -doubts, xp.log(tried))).astype(xp.float32)


def towards(logits: Array, shares: Array) -> Array:
    """[G] to add to ``logits`` [G, n], so that the mean probabilities are these ``shares``."""
    return xp.log(factors(xp.softmax(logits, axis=0), shares, _SINKHORN_STEPS) + 1e-30)


def log_shares(logits: Array, counts: Array) -> Array:
    """[G]: the classes' shares, as ``logits`` [G, n] have them. Less these, all are alike."""
    return xp.log((matmul(xp.softmax(logits, axis=0), counts) + 1) / xp.sum(counts))


def hidden_error(held_out: Array, labels: Array, logits: Array) -> tuple[Array, Array]:
    """The error on the hidden labels, and how many fair trials they are worth. All are [G, rows].

    Each class counts by its share of the answers in ``logits``, and not of the labels. A class's
    only label cannot be hidden.
    """
    counts, is_best = xp.sum(labels, axis=1), winners(held_out)
    shares = xp.mean(winners(logits), axis=1)
    each, tested = shares / xp.maximum(counts, 1), xp.sum(shares * (counts > 1))
    wrong = xp.sum(each * (counts > 1) * xp.sum(labels * (1 - is_best), axis=1))
    return wrong / (tested + 1e-6), tested**2 / xp.sum(each * shares)


def expected_error(
    learned: Array, logits: Array, is_open: Array, hidden: Array, n_trials: Array
) -> tuple[Array, Array, Array]:
    """The error, and the ways down and up to its interval, from the error network's three.

    That network is too sure of itself on new kinds of data. So the doubt in the vote's own
    ``logits`` [G, n] counts as much, and the interval is a fifth wider. The ``hidden`` error is
    a floor as its trials grow to dozens, and takes over as they grow to thousands.
    """
    error = (learned[0] + mean_doubt(xp.softmax(logits, axis=0), is_open)) / 2
    error = xp.maximum(error, hidden * n_trials / (n_trials + 20))
    trust = n_trials / (n_trials + 300)
    way = 1.28 * xp.sqrt(hidden * (1 - hidden) / (n_trials + 1) + xp.square(0.1 * hidden))
    down, up = (1 - trust) * 1.2 * learned[1:] + trust * way
    return (1 - trust) * error + trust * hidden, down, up
