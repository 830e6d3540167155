"""Train the vote's networks on recorded scorings. This alone learns from true labels."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ssljax.auto import vote
from ssljax.auto.features import VoteInputs

N_MEMBERS, WIDTH, CLASS_WIDTH = 3, 24, 12
BATCH, STEPS, DECAY = 32, 1500, 0.3
# Noise on the features, in standard deviations. Those of a task could otherwise name its data set.
NOISE = {"experts": 0.15, "classes": 0.15, "task": 0.4}
_BUCKETS = ((2, 128), (5, 96), (12, 64), (40, 64))  # The most classes, and the rows scored.


class Record(NamedTuple):
    """One task: the vote's inputs, and each sampled row's true class, or -1 if it was labelled."""

    source: str
    inputs: VoteInputs
    truth: np.ndarray
    labels: np.ndarray
    sample: Any


def outsider(record: Record) -> int:
    """The member that never learns from this record's data set."""
    return zlib.crc32(record.source.encode()) % N_MEMBERS


def _range(features: np.ndarray) -> np.ndarray:
    """[4, F]: what ``vote.standard`` reads."""
    low, high = np.quantile(features, [0.002, 0.998], axis=0)
    inside = np.clip(features, low, high)
    return np.stack([low, high, inside.mean(axis=0), inside.std(axis=0) + 1e-3]).astype(np.float32)


def _start(rng: np.random.Generator, shapes: dict[str, tuple], small: Sequence[str]) -> dict:
    def draw(name: str, shape: tuple) -> np.ndarray:
        size = 0 if "bias" in name else (0.05 if name in small else 0.7) / np.sqrt(shape[0])
        return rng.normal(0, size, (N_MEMBERS, *shape)).astype(np.float32)

    return {name: draw(name, shape) for name, shape in shapes.items()}


@partial(jax.jit, static_argnames="loss")
def _descend(key: jax.Array, start: dict, data: Any, *, loss: Callable) -> dict:
    rate = optax.warmup_cosine_decay_schedule(0, 0.01, STEPS // 20, STEPS)
    optimizer = optax.chain(optax.clip_by_global_norm(1), optax.adamw(rate, weight_decay=DECAY))

    def step(state: tuple, key: jax.Array) -> tuple:
        updates, memory = optimizer.update(jax.grad(loss)(state[0], key, data), state[1], state[0])
        return (optax.apply_updates(state[0], updates), memory), None

    return jax.lax.scan(step, (start, optimizer.init(start)), jax.random.split(key, STEPS))[0][0]


def stacked(records: Sequence[Record], seed: int) -> list[dict[str, np.ndarray]]:
    """The records by their numbers of classes, each bucket padded to one shape."""
    rng, buckets, fewest = np.random.default_rng(seed), [], 0

    def one(number: int, record: Record, n_classes: int, n_rows: int) -> dict:
        inputs, spare = record.inputs, (0, n_classes - len(record.labels))
        rows = np.resize(rng.permutation(np.flatnonzero(record.truth >= 0)), n_rows)
        return {
            "number": number,
            "scores": np.pad(inputs.scores[..., rows].transpose(1, 2, 0), (spare, (0, 0), (0, 0))),
            "may_learn": np.arange(N_MEMBERS) != outsider(record),
            "truth": record.truth[rows],
            "is_class": np.arange(n_classes) < len(record.labels),
            "lean": np.pad(inputs.lean, ((0, 0), spare)),
            "spread": np.pad(inputs.spread, ((0, 0), spare)),
            "experts": inputs.experts,
            "classes": np.pad(inputs.classes, (spare, (0, 0))),
            "task": inputs.task,
        }

    for most, n_rows in _BUCKETS:
        own = [
            one(*n, most, n_rows) for n in enumerate(records) if fewest < len(n[1].labels) <= most
        ]
        buckets += (
            [{name: np.stack([task[name] for task in own]) for name in own[0]}] if own else []
        )
        fewest = most
    return jax.device_put(buckets)


def _task_loss(network: dict, ranges: dict, key: jax.Array, task: dict) -> jax.Array:
    """Each member's cross-entropy, which keeps logits on their scale, and its smoothed error."""
    features = []
    for name, draw in zip(NOISE, jax.random.split(key, 3), strict=True):
        noise = jax.random.uniform(draw, task[name].shape, minval=-1) * 3**0.5 * NOISE[name]
        features.append(vote.standard(ranges, name, task[name]) + noise)
    decided = vote.members(network, features, SimpleNamespace(**task))
    # A CPU is quicker at this sum than at so many small products.
    logits = jnp.sum(decided.gains.mT[:, :, None] * task["scores"].astype(jnp.float32), axis=3)
    logits = jnp.where(task["is_class"][:, None], logits + decided.bias[..., None], -1e4)
    is_true = jnp.arange(logits.shape[1])[:, None] == task["truth"]
    odds = jnp.exp(logits - jax.lax.stop_gradient(logits.max(axis=1, keepdims=True)))

    def of_truth(x: jax.Array) -> jax.Array:
        return jnp.sum(x * is_true, axis=1) / jnp.sum(x, axis=1)

    entropy = -jnp.log(of_truth(odds) + 1e-3) / jnp.log(jnp.sum(task["is_class"]))
    return jnp.mean((0.5 * entropy - of_truth(odds**3)) * task["may_learn"][:, None])


def _vote_loss(network: dict, key: jax.Array, data: tuple) -> jax.Array:
    buckets, ranges, chances = data
    total, n_tasks = 0.0, sum(len(bucket["number"]) for bucket in buckets)
    for bucket, draw in zip(buckets, jax.random.split(key, len(buckets)), strict=True):
        size, own = max(2, BATCH * len(bucket["number"]) // n_tasks), chances[bucket["number"]]
        keys = jax.random.split(draw, size + 1)
        chosen = jax.random.choice(keys[-1], len(own), (size,), p=own / (own.sum() + 1e-20))
        tasks = jax.tree.map(lambda x, chosen=chosen: x[chosen], bucket)
        losses = jax.vmap(partial(_task_loss, network, ranges))(keys[:-1], tasks)
        total += own.sum() * losses.mean()
    return total


def train_vote(
    records: Sequence[Record], buckets: list, chances: np.ndarray, seed: int
) -> vote.Network:
    """A network for ``vote.decide``. Records whose ``chances`` are 0 play no part."""
    used = [record.inputs for record, chance in zip(records, chances, strict=True) if chance]
    ranges = {f"{n} range": _range(np.vstack([getattr(b, n) for b in used])) for n in NOISE}
    (n_experts, n_features), n_task = used[0].experts.shape, len(used[0].task)
    shapes = {
        "expert": (2 * n_features, WIDTH),
        "expert bias": (n_experts, WIDTH),
        "task": (n_task, WIDTH),
        "mix": (WIDTH, WIDTH),
        "mix bias": (1, WIDTH),
        "pool": (WIDTH, WIDTH),
        "out": (WIDTH, 3),
        "out bias": (n_experts, 3),
        "evidence": (2, 3),
        "sharpness": (WIDTH, 1),
        "sharpness bias": (1, 1),
        "class": (used[0].classes.shape[1], CLASS_WIDTH),
        "class bias": (1, CLASS_WIDTH),
        "class task": (n_task, CLASS_WIDTH),
        "context": (WIDTH, CLASS_WIDTH),
        "class out": (CLASS_WIDTH, 1),
    }
    small = "out", "evidence", "sharpness", "class out", "task", "class task"
    start = _start(np.random.default_rng(seed), shapes, small)
    data = buckets, ranges, (chances / chances.sum()).astype(np.float32)
    found = _descend(jax.random.key(seed), start, data, loss=_vote_loss)
    return jax.device_get(found) | ranges


def _error_loss(network: dict, key: jax.Array, data: tuple) -> jax.Array:
    """The pinball loss, whose minimum lies at the quantiles."""
    features, noise, errors, chances = data
    first, second = jax.random.split(key)
    chosen = jax.random.choice(first, len(errors), (256,), p=chances)
    features = features[chosen] + noise * jax.random.normal(second, (256, features.shape[1]))
    middle, down, up = jnp.moveaxis(vote.error_members(network, features), 2, 0)
    ends = {0.1: middle - down, 0.5: middle, 0.9: middle + up}
    misses = {level: errors[chosen] - end for level, end in ends.items()}
    return sum(jnp.mean(jnp.maximum(q * miss, (q - 1) * miss)) for q, miss in misses.items())


def train_error(
    features: np.ndarray, n_task: int, errors: np.ndarray, chances: np.ndarray, seed: int
) -> vote.Network:
    """A network for ``vote.expected_error``. The last ``n_task`` features are those of the task."""
    ranges, width = {"outcome range": _range(features[chances > 0])}, features.shape[1]
    shapes = {
        "hidden": (width, WIDTH),
        "hidden bias": (1, WIDTH),
        "out": (WIDTH, 3),
        "out bias": (1, 3),
        "direct": (width, 3),
    }
    start = _start(np.random.default_rng(seed), shapes, ("out", "direct"))
    start["out bias"] -= 1.5
    noise = np.where(np.arange(width) < width - n_task, NOISE["experts"], NOISE["task"])
    data = vote.standard(ranges, "outcome", features), noise, errors, chances / chances.sum()
    found = _descend(jax.random.key(seed), start, data, loss=_error_loss)
    return jax.device_get(found) | ranges
