"""The plain trainer: Eq. 1 as written, for any network, loss and optax optimiser."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from ssljax.clusterreg.networks import Network, squared_weights
from ssljax.clusterreg.objective import RowLoss, mean_loss
from ssljax.clusterreg.problem import PRETRAINING, Config
from ssljax.clusterreg.start_and_finish import Start
from ssljax.clusterreg.training import Trainer, all_terms, refreshed
from ssljax.geometry.blocks import shard_rows


def _first_params(network: Network, key: Array, rows: Array, n_classes: int) -> Any:
    params = network.init(key, rows, n_classes)
    if any(callable(leaf) for leaf in jax.tree.leaves(params)):
        raise TypeError(
            "network.init must give only arrays. Of an Equinox module, give the first part of "
            "equinox.partition(module, equinox.is_array), and combine the two in apply."
        )
    if (shape := network.apply(params, rows).shape) != (len(rows), n_classes):
        raise ValueError(f"network.apply must give {(len(rows), n_classes)} logits, not {shape}.")
    return params


def optax_trainer(
    key: Array,
    first: Start,
    points: Array,
    y: Array,
    config: Config,
    network: Network,
    optimizer: optax.GradientTransformation,
    row_loss: RowLoss,
) -> Trainer:
    """Its state is the parameters, and the optimiser's memory."""
    points, terms, n_rows = shard_rows(points), all_terms(first), len(points)
    optimizer = optax.with_extra_args_support(optimizer)
    batch_key = jax.random.fold_in(key, 3)
    weight_decay: Any = config.weight_decay

    def descend(state: tuple[Any, Any], rows: Array | slice, labels: Array) -> tuple[Any, Any]:
        table = jax.tree.map(lambda slots: slots[:, rows], terms)

        def objective(params: Any) -> Array:
            fit = mean_loss(network.apply(params, points[rows]), y[rows], table, labels, row_loss)
            decay = weight_decay * squared_weights(network, params) / (2 * n_rows)
            return fit + decay.astype(fit.dtype)

        params, memory = state
        value, grad = jax.value_and_grad(objective)(params)
        updates, memory = optimizer.update(
            grad, memory, params, value=value, grad=grad, value_fn=objective
        )
        return optax.apply_updates(params, updates), memory

    def logits(state: tuple[Any, Any]) -> Array:
        return network.apply(state[0], points)

    def step(number: Array, state: tuple[Any, Any]) -> tuple[Any, Any]:
        held = first.labels.reshape(-1, config.n_classes)
        is_pretraining = number < PRETRAINING[config.init]
        later = refreshed(first, jax.nn.softmax(logits(state)), y)
        labels = jnp.where(is_pretraining, held, later)
        if config.batch_size is None or config.batch_size >= n_rows:
            return descend(state, slice(None), labels)
        shape = -(-n_rows // config.batch_size), config.batch_size
        batches = jax.random.randint(jax.random.fold_in(batch_key, number), shape, 0, n_rows)
        return lax.scan(lambda s, rows: (descend(s, rows, labels), None), state, batches)[0]

    params = _first_params(network, key, points, config.n_classes)
    return Trainer((params, optimizer.init(params)), step, logits, lambda state: (state[0], False))
