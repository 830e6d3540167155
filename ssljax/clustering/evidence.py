"""What speaks for a partition: that it explains the labels, and that it cuts few edges."""

from jax import Array

from ssljax.arrays import xp
from ssljax.contract import one_hot
from ssljax.geometry.blocks import take
from ssljax.geometry.distances import matmul
from ssljax.geometry.graph import Links


def log_evidence(memberships: Array, y: Array, n_classes: int) -> Array:
    """The log probability of the labels, if each hard cluster draws them from shares of its own.

    That is a Dirichlet-multinomial for each cluster. Its prior has a total weight of 1, in the
    shares of all the labels.
    """
    cluster = xp.one_hot(xp.argmax(memberships, axis=1), memberships.shape[1], dtype=xp.float32)
    counts = matmul(cluster.T, one_hot(y, n_classes))
    prior = xp.maximum(xp.sum(counts, axis=0) / xp.maximum(xp.sum(counts), 1), 1e-9)
    of_classes = xp.sum(xp.gammaln(counts + prior) - xp.gammaln(prior))
    return of_classes - xp.sum(xp.gammaln(xp.sum(counts, axis=1) + 1))


def roughness(links: Links, labels: Array) -> Array:
    """How much ``labels`` [N, G] differ along an edge, over how much they do between any two rows.

    It is 0 if classes meet only across empty space, and about 1 if the edges say nothing of them.
    """
    weight = links.weight / xp.sum(links.weight)
    share = xp.sum(weight, axis=1)
    variance = matmul(share, xp.squared_lengths(labels - matmul(share, labels)))
    along = xp.sum(weight * xp.squared_lengths(take(labels, links.index) - labels[:, None]))
    return (along + 1e-6) / (2 * variance + 1e-6)
