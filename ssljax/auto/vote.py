"""The learned vote: small networks from features to the experts' weights, and to the error.

``benchmarks.default.train_vote`` trains them. Every array of a network has a leading axis of
members, trained from different seeds, whose answers are averaged.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jax import Array
from safetensors.numpy import load_file

from ssljax.arrays import xp
from ssljax.auto.features import VoteInputs
from ssljax.geometry.distances import matmul

WEIGHTS = Path(__file__).with_name("vote.safetensors")

Network = dict[str, Array]


class Vote(NamedTuple):
    """Logits are ``sum_e gains[e] * scores[e] + bias``. The ``weights`` [E] sum to 1."""

    weights: Array
    gains: Array
    bias: Array

    def logits(self, scores: Array) -> Array:
        """[G, n], from the experts' scores [E, G, n]."""
        return matmul(self.gains.T[:, None], scores.swapaxes(0, 1))[:, 0] + self.bias[:, None]

    def held_out(self, inputs: VoteInputs) -> Array:
        """[G, L]: the logits of each labelled row without its own label."""
        return self.logits(inputs.held_out - inputs.lean[..., None])


def unpacked(arrays: dict[str, Any]) -> dict[str, Network]:
    """The networks by name, from a file's arrays."""
    networks: dict[str, Network] = {}
    for name, array in arrays.items():
        network, part = name.split("/")
        networks.setdefault(network, {})[part] = array.astype("float32")
    return networks


@functools.cache
def networks() -> dict[str, Network]:
    """``"first"`` and ``"second"`` for the two rounds' votes, and ``"error"``."""
    return unpacked(load_file(WEIGHTS))


def standard(network: Network, name: str, features: Array) -> Array:
    """Features in their usual units. Past the range of training they count as at its edge."""
    low, high, mean, deviation = network[f"{name} range"]
    return (xp.clip(features, low, high) - mean) / deviation


def _layer(network: Network, name: str, x: Array) -> Array:
    """[members, rows, outputs], from x [rows, inputs] or [members, rows, inputs]."""
    return matmul(x, network[name]) + network[f"{name} bias"]


def _active(x: Array) -> Array:
    return x * (0.5 + 0.5 * xp.tanh(x))


def members(network: Network, features: Sequence[Array], inputs: VoteInputs) -> Vote:
    """Each member's vote, from the standard features of the experts, the classes and the task.

    Every expert gets a state from its own features, and then sees the mean state of all. From that
    come its weight, and how much of its lean towards some classes, and of their unequal
    spreads, is kept. A class's bias comes from its features and the mean state.
    """
    experts, classes, task = features
    rivalry = xp.hstack([experts, experts - xp.mean(experts, axis=0)])
    state = _active(_layer(network, "expert", rivalry) + matmul(task[None], network["task"]))
    pooled = xp.mean(state, axis=1, keepdims=True)
    state = state + _active(_layer(network, "mix", state) + matmul(pooled, network["pool"]))
    outputs = _layer(network, "out", state) + matmul(experts[:, :2], network["evidence"])
    weights = xp.softmax(outputs[..., :1], axis=1)
    pooled = xp.sum(weights * state, axis=1, keepdims=True)
    sharpness = xp.exp(3 * xp.tanh(_layer(network, "sharpness", pooled) / 3))
    gains = sharpness * weights * xp.exp(-xp.tanh(outputs[..., 1:2]) * inputs.spread)
    lean = xp.sum(gains * (1 + 2 * xp.tanh(outputs[..., 2:])) * inputs.lean, axis=1)
    context = matmul(pooled, network["context"]) + matmul(task[None], network["class task"])
    own = _layer(network, "class", classes)
    bias = matmul(_active(own + context) - _active(context), network["class out"])
    return Vote(weights[..., 0], gains, lean + bias[..., 0] * xp.sqrt(sharpness[:, 0]))


def decide(network: Network, inputs: VoteInputs) -> Vote:
    """The mean of the members' votes."""
    features = [standard(network, n, getattr(inputs, n)) for n in ("experts", "classes", "task")]
    return Vote(*(xp.mean(part, axis=0) for part in members(network, features, inputs)))


def error_members(network: Network, features: Array) -> Array:
    """[members, rows, 3]: the median error, and the ways down and up to its 80% interval."""
    outputs = _layer(network, "out", _active(_layer(network, "hidden", features)))
    return 0.5 + 0.5 * xp.tanh((outputs + matmul(features, network["direct"])) / 2)


def expected_error(network: Network, features: Array) -> Array:
    """[3]: the members' mean."""
    return xp.mean(
        error_members(network, standard(network, "outcome", features)[None]), axis=(0, 1)
    )
