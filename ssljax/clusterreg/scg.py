"""The tuned trainer: scaled conjugate gradient (Møller, 1993) on the paper's network and loss.

Three things make it quick. The neighbour sum folds into one target a row. The first layer is
linear in its weights, so its output is carried along, and an iteration needs only two products
with X: one for the gradient, one for the direction. And the curvature along the direction is
Gauss-Newton's, which needs no second gradient and is never negative.

Arrays have their rows on the last axis, where a CPU's vector instructions can run along them.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from ssljax.clusterreg.networks import MLP, Params
from ssljax.clusterreg.objective import weighted_labels, with_given
from ssljax.clusterreg.problem import (
    PRETRAINING,
    SETTLING_STEPS,
    Config,
    Model,
    Prepared,
    finish,
    start,
)
from ssljax.geometry.blocks import shard_rows
from ssljax.geometry.distances import matmul

# A diagonal preconditioner. The hidden layer's gradient passes through the small output weights,
# and without this it hardly moves in the paper's few iterations.
_HIDDEN_PACE = 30


class _Fixed(NamedTuple):
    """What all iterations share. The network's P parameters are kept as one vector."""

    columns: Array  # [D, N], the rows
    layers: Callable[[Array], Params]  # From that vector to the network's arrays
    pace: Array  # [P]
    decay: Array  # [P], 0 for the biases


class _State(NamedTuple):
    weights: Array  # [P]
    drive: Array  # [H, N], the hidden units' input
    hidden: Array  # [H, N], its tanh
    log_output: Array  # [G, N]
    gradient: Array  # [P]
    direction: Array  # [P]
    slope: Array  # Minus the gradient along the direction: Møller's mu
    damping: Array  # Møller's lambda


def _dot(a: Array, b: Array) -> Array:
    return jnp.sum(a * b)


def _apart(x: Array) -> Array:
    """x, behind a select: a CPU's compiler merges no product with what lies beyond one."""
    return jnp.where(jnp.isnan(x), jnp.nan, x)


def _drive(params: Params, columns: Array) -> Array:
    return matmul(params["hidden_weight"], columns) + params["hidden_bias"][:, None]


def _logits(params: Params, hidden: Array) -> Array:
    return matmul(params["output_weight"], hidden) + params["output_bias"][:, None]


def _iterate(state: _State, fixed: _Fixed, targets: Array) -> _State:
    """One iteration on N times the loss, with ``targets`` [G, N] held fixed."""
    columns, layers, pace, decay = fixed
    weights, hidden = state.weights, state.hidden
    output, mass = jnp.exp(state.log_output), jnp.sum(targets, axis=0)
    output_weight = layers(weights)["output_weight"]

    error = mass * output - targets
    back = matmul(output_weight.T, error) * (1 - hidden * hidden)
    by_layer = {
        # Both large products read the same copy of X, which then stays in the cache.
        "hidden_weight": _apart(matmul(columns, _apart(back.T))).T,
        "hidden_bias": jnp.sum(back, axis=1),
        "output_weight": matmul(error, hidden.T),
        "output_bias": jnp.sum(error, axis=1),
    }
    gradient = ravel_pytree(by_layer)[0] + decay * weights

    # The conjugate direction, or straight downhill if the new targets have turned it uphill.
    uphill = pace * gradient
    steepness = _dot(uphill, gradient)
    turn = jnp.maximum(steepness - _dot(uphill, state.gradient), 0) / state.slope
    slope = steepness - turn * _dot(gradient, state.direction)
    turn, slope = jnp.where(slope > 0, turn, 0), jnp.where(slope > 0, slope, steepness)
    slope = jnp.maximum(slope, 1e-20)
    direction = turn * state.direction - uphill

    drive_rate = _drive(layers(direction), columns)
    logit_rate = _logits(layers(direction), hidden) + matmul(
        output_weight, (1 - hidden * hidden) * drive_rate
    )
    logit_rate = _apart(logit_rate)  # Fused with the sums below, it is many times slower.
    deviation = logit_rate - jnp.sum(output * logit_rate, axis=0)
    decay_rate = _dot(decay * direction, direction)
    length = jnp.maximum(_dot(direction, direction), 1e-20)
    curvature = jnp.sum(mass * output * deviation**2) + decay_rate + state.damping * length
    step = slope / curvature

    trial = weights + step * direction
    trial_hidden = jnp.tanh(state.drive + step * drive_rate)
    log_output = jax.nn.log_softmax(_logits(layers(trial), trial_hidden), axis=0)
    # Summing the differences keeps digits that the difference of two sums would lose.
    growth = step * (_dot(decay * direction, weights) + step * decay_rate / 2)
    gain = jnp.sum(targets * (log_output - state.log_output)) - growth
    quality = jnp.nan_to_num(2 * gain / (step * slope), nan=-1)  # 1 if the quadratic was exact.

    damping = jnp.where(quality >= 0.75, state.damping / 4, state.damping)
    damping += jnp.where(quality < 0.25, curvature * jnp.minimum(1 - quality, 10) / length, 0)

    def if_better(new: Array, old: Array) -> Array:
        return jnp.where(quality > 0, new, old)

    return _State(
        if_better(trial, weights),
        if_better(state.drive + step * drive_rate, state.drive),
        if_better(trial_hidden, hidden),
        if_better(log_output, state.log_output),
        gradient,
        direction,
        slope,
        jnp.clip(damping, 1e-10, 1e10),
    )


def _by_name(params: Params, part: str, chosen: float | Array, others: float) -> Array:
    """[P]: ``chosen`` for the arrays with ``part`` in their names, and else ``others``."""
    values = {n: jnp.full_like(p, chosen if part in n else others) for n, p in params.items()}
    return ravel_pytree(values)[0]


def train_scg(key: Array, prepared: Prepared, y: Array, config: Config) -> Model:
    """Pretraining and training, in one loop."""
    begun = start(prepared, y, config)
    points = shard_rows(prepared.points)
    n_pretraining = PRETRAINING[config.init]
    n_steps = n_pretraining + config.max_iter

    network = MLP(hidden_units=config.hidden_units)
    params = network.init(jax.random.fold_in(key, 2), points, config.n_classes)
    weights, layers = ravel_pytree(params)
    pace = _by_name(params, "hidden", _HIDDEN_PACE, 1)
    fixed = _Fixed(points.T, layers, pace, _by_name(params, "weight", config.weight_decay, 0))

    def iterate(step: Array, carry: tuple[_State, Array]) -> tuple[_State, Array]:
        state, before = carry
        output = jnp.exp(state.log_output)
        before = jnp.where(step == n_steps - SETTLING_STEPS, output, before)
        labels = jnp.where(step < n_pretraining, begun.labels, with_given(output.T, y))
        return _iterate(state, fixed, shard_rows(weighted_labels(begun.teachers, labels)).T), before

    drive = _drive(params, fixed.columns)
    # The output layer starts at zero.
    uniform = jnp.full((config.n_classes, len(points)), -math.log(config.n_classes), jnp.float32)
    still, one = jnp.zeros_like(weights), jnp.float32(1)
    state = _State(weights, drive, jnp.tanh(drive), uniform, still, still, one, one)
    state, before = lax.fori_loop(0, n_steps, iterate, (state, uniform))
    # A step that overflows is rejected, which would pass for a model that has settled.
    report = replace(begun.report, failed=begun.report.failed | ~jnp.isfinite(state.slope))
    after = jnp.exp(state.log_output)
    return finish(prepared, report, network, layers(state.weights), after.T, before.T)
