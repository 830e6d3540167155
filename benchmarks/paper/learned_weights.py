"""Column weights learned through each graph solver, where most columns are noise.

Two Gaussian classes differ in 2 columns, beside 8 columns of three times the spread.
"""

import argparse
from functools import partial
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from benchmarks.datasets import percent_error
from ssljax.baselines import harmonic, poisson, spreading
from ssljax.evaluation import label_splits, results_table

METHODS = {"harmonic": harmonic, "spreading": spreading, "Poisson": poisson}
KEY = jax.random.key(0)


def noisy_columns(seed: int, *, n_rows: int = 400, per_class: int = 20) -> tuple[np.ndarray, ...]:
    """Rows, their classes, and the labels to show. The ideal classifier's error is 4.5%."""
    truth = np.arange(n_rows) % 2
    X = np.random.default_rng(seed).normal(size=(n_rows, 10)) * ([1] * 2 + [3] * 8)
    X[:, :2] += 2.4 * truth[:, None]
    return X, truth, label_splits(truth, per_class=per_class, n_splits=1, random_state=seed)[0]


@partial(jax.jit, static_argnums=1)
@partial(jax.grad, has_aux=True)
def slope(log_weights: Array, method: ModuleType, X: Array, y: Array, held_out: Array) -> tuple:
    """The gradient of the ``held_out`` labels' cross-entropy, and the predicted classes."""
    weighted = X * jnp.exp(log_weights)[None]
    model = method.fit(KEY, weighted, jnp.where(held_out, -1, y), method.Config(2))
    right = model.probabilities[jnp.arange(len(y)), y]
    return -jnp.mean(jnp.log(right + 1e-6), where=held_out), model.probabilities.argmax(axis=1)


def learn(method: ModuleType, X: np.ndarray, y: np.ndarray) -> list[Array]:
    """The predicted classes with equal weights, and with learned ones."""
    optimizer, rng = optax.adam(0.05), np.random.default_rng(0)
    learned = equal = jnp.zeros(X.shape[1])
    state = optimizer.init(equal)
    for _ in range(60):
        held_out = (y >= 0) & (rng.random(len(y)) < 0.5)
        updates, state = optimizer.update(slope(learned, method, X, y, held_out)[0], state)
        learned += updates
    return [slope(w, method, X, y, np.zeros(len(y), bool))[1] for w in (equal, learned)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    names, table = list(METHODS)[: 1 if quick else None], []
    for name in names:
        draws = map(noisy_columns, range(1 if quick else 10))
        errors = np.array(
            [percent_error(learn(METHODS[name], X, y), truth, y) for X, truth, y in draws]
        )
        before, after = errors.mean(axis=0)
        least = np.min(1 - errors[:, 1] / errors[:, 0])
        table.append([before, after, 100 * (1 - after / before), 100 * least])
    columns = ["Equal weights", "Learned", "Cut (%)", "Least cut in a draw (%)"]
    print(results_table(table, names, columns, digits=1).replace("**", ""))


if __name__ == "__main__":
    main()
