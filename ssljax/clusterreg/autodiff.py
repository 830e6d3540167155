"""The plain trainer: Eq. 1 as written, for any network, loss and optax optimiser."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from ssljax.clusterreg.networks import Network, squared_weights
from ssljax.clusterreg.objective import RowLoss, cross_entropy, mean_loss, with_given
from ssljax.clusterreg.problem import PRETRAINING, SETTLING_STEPS, Config, Model, Prepared
from ssljax.clusterreg.start_and_finish import End, Start, finish, start
from ssljax.contract import canonical
from ssljax.geometry.blocks import shard_rows
from ssljax.geometry.loops import repeat


def descend_by_optax(
    key: Array,
    first: Start,
    points: Array,
    y: Array,
    config: Config,
    network: Network,
    optimizer: optax.GradientTransformation,
    row_loss: RowLoss,
) -> End:
    """Pretraining and training in one loop."""
    points = shard_rows(points)
    n_rows, n_pretraining = len(points), PRETRAINING[config.init]
    n_steps = n_pretraining + config.max_iter
    optimizer = optax.with_extra_args_support(optimizer)
    batch_key = jax.random.fold_in(key, 3)

    def descend(state: tuple[Any, Any], rows: Array | slice, labels: Array) -> tuple[Any, Any]:
        table = jax.tree.map(lambda slots: slots[:, rows], first.terms)

        def objective(params: Any) -> Array:
            fit = mean_loss(network.apply(params, points[rows]), table, labels, row_loss)
            decay = config.weight_decay * squared_weights(network, params) / (2 * n_rows)
            return fit + decay.astype(fit.dtype)

        params, memory = state
        value, grad = jax.value_and_grad(objective)(params)
        updates, memory = optimizer.update(
            grad, memory, params, value=value, grad=grad, value_fn=objective
        )
        return optax.apply_updates(params, updates), memory

    def iterate(step: Array, carry: tuple[Any, Array]) -> tuple[Any, Array]:
        state, before = carry
        output = jax.nn.softmax(network.apply(state[0], points))
        before = jnp.where(step == n_steps - SETTLING_STEPS, output, before)
        labels = jnp.where(step < n_pretraining, first.labels, with_given(output, y))
        if config.batch_size is None or config.batch_size >= n_rows:
            return descend(state, slice(None), labels), before
        shape = -(-n_rows // config.batch_size), config.batch_size
        batches = jax.random.randint(jax.random.fold_in(batch_key, step), shape, 0, n_rows)
        return lax.scan(lambda s, rows: (descend(s, rows, labels), None), state, batches)[0], before

    params = network.init(key, points, config.n_classes)
    logits = network.apply(params, points)
    if logits.shape != first.labels.shape:
        raise ValueError(
            f"network.apply must give {first.labels.shape} logits, not {logits.shape}."
        )
    (params, _), before = repeat(
        n_steps, iterate, ((params, optimizer.init(params)), jnp.zeros_like(logits))
    )
    return End(params, jax.nn.softmax(network.apply(params, points)), before)


@partial(jax.jit, static_argnums=4)
def _train_with(key: Array, prepared: Prepared, y: Array, config: Config, parts: tuple) -> Model:
    first, report = start(key, prepared, y, config)
    end = descend_by_optax(key, first, prepared.points, y, config, *parts)
    return finish(prepared, report, parts[0], end)


def train_with(
    key: Array,
    prepared: Prepared,
    y: Array,
    config: Config,
    *,
    network: Network,
    optimizer: optax.GradientTransformation,
    row_loss: RowLoss = cross_entropy,
) -> Model:
    """Train any network under Eq. 1 with any optax optimiser, L-BFGS included.

    An iteration refreshes the pseudo-labels, then takes one step on all rows. With
    ``config.batch_size`` it takes a step on each of ``ceil(N / batch_size)`` minibatches, which are
    drawn with replacement. The three parts given here replace those that ``config`` names. Reuse
    the same objects to reuse the compiled program.

    Parameters
    ----------
    key : PRNG key
        For the first weights and the minibatches.
    prepared : Prepared
        What ``prepare`` gives for the N rows.
    y : int array, shape [N]
        Classes from 0, and -1 for an unlabelled row.
    config : Config
        The other settings.
    network : hashable
        Has ``init(key, X, n_classes) -> params`` and ``apply(params, X) -> logits``.
    optimizer : optax.GradientTransformation
        Its ``update`` is also given ``value``, ``grad`` and ``value_fn``.
    row_loss : callable, default ``cross_entropy``
        Maps logits and labels, both [M, G], to losses [M].

    Returns
    -------
    Model
        With the training rows' ``probabilities`` [N, G], the network's ``params`` and a ``report``.
        ``predict_proba`` takes it.

    References
    ----------
    Soares, Chen and Yao, "Semisupervised Classification With Cluster
    Regularization", IEEE Transactions on Neural Networks and Learning Systems, 2012.

    Examples
    --------
    >>> import jax
    >>> import jax.numpy as jnp
    >>> import optax
    >>> from ssljax import clusterreg
    >>> key, X = jax.random.key(0), jnp.array([[0.0], [1.0], [2.0], [8.0], [9.0], [10.0]])
    >>> y = jnp.array([0, -1, -1, -1, -1, 1])
    >>> prepared = clusterreg.prepare(key, X, clusterer="kmeans", n_clusters=2, n_neighbors=2)
    >>> model = clusterreg.train_with(key, prepared, y, clusterreg.Config(2),
    ...                               network=clusterreg.Linear(), optimizer=optax.adam(0.1))
    >>> model.probabilities.argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    return _train_with(key, prepared, y, canonical(config), (network, optimizer, row_loss))
