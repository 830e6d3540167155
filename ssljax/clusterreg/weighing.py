"""``clusterer="auto"``, which is ours: several partitions, each believed as the labels suggest.

Two networks are trained, and their logits are averaged. One minimises the partitions' Eq. 8, in a
weighted sum. The other minimises Eq. 8 for a single cluster, where P is 0 and only labels count.
"""

import dataclasses
import math
from collections.abc import Callable

from jax import Array

from ssljax.clustering.evidence import log_evidence, roughness
from ssljax.clusterreg.networks import Network, averaged
from ssljax.clusterreg.objective import Terms
from ssljax.clusterreg.problem import LEAST_DECAY, Config, Model, Several
from ssljax.clusterreg.start_and_finish import End, Guess, finish, first_guess, start
from ssljax.geometry.isolation import near_labels
from ssljax.geometry.loops import concatenated, over_each

_TEMPERATURE = 0.3  # Times the root of the number of labels.
_SMOOTHEST = 0.001  # Labels that are less rough than this earn no more belief.
# Averaged over one partition after another, the pseudo-labels would blur until one class had all.
_ANCHOR = 0.75


def beliefs(evidence: Array, rough: Array, y: Array) -> Array:
    """[M], summing to 1: ``exp(evidence / T)``, over the root of the first labels' roughness."""
    temperature = _TEMPERATURE * (y >= 0).sum().astype(rough.dtype).clip(min=1) ** 0.5
    mass = math.e ** ((evidence - evidence.max()) / temperature) / (rough + _SMOOTHEST) ** 0.5
    return mass / mass.sum()


def decays(rough: Array) -> tuple[Array, Array]:
    """The two networks' weight decays. Classes with empty space between them need little."""
    return LEAST_DECAY + 5 * rough**2, 1.5 + 4 * rough


def train_on_several(
    descend: Callable, network: Network, key: Array, prepared: Several, y: Array, config: Config
) -> Model:
    """``train``, for a preparation of several partitions."""

    def examine(partition: tuple) -> tuple[Guess, Array, Array]:
        guess = first_guess(y, *partition, config)
        evidence = log_evidence(partition[0], y, config.n_classes)
        return guess, evidence, roughness(prepared.links, guess.labels)

    guesses, evidence, rough = concatenated([over_each(examine, one) for one in prepared.groups])
    belief, points = beliefs(evidence, rough, y), prepared.points
    first, report = start(key, prepared, config, guesses, _ANCHOR, near_labels(points, y))
    weight = belief[:, None, None] * first.terms.weight

    def train_member(member: tuple) -> End:
        is_supervised, decay = member
        terms = Terms(first.terms.index, weight * ((y >= 0) | ~is_supervised))
        decay = decay if config.weight_decay is None else config.weight_decay
        own = dataclasses.replace(config, weight_decay=decay)
        return descend(key, first._replace(terms=terms), points, y, own)

    rough = (belief * rough).sum(keepdims=True)
    clustered, supervised = decays(rough)
    ends = over_each(train_member, concatenated([(rough < 0, clustered), (rough >= 0, supervised)]))
    network, params = averaged(network, ends.params)
    end = End(params, ends.after.mean(axis=0), ends.before.mean(axis=0), ends.overflowed.any())
    return finish(prepared.frame, report, network, end, prepared.partitions, belief)
