"""Under JAX's 64-bit mode, the two papers work in the precision of their rows."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from ssljax import clustering, clusterreg, forces, graph
from tests.cases import TRUTH, X, Y

KEY = jax.random.key(0)


def one_partition(X):
    return clusterreg.prepare(KEY, X, n_clusters=2)


def fit_and_predict(method, X, config, **options):
    model = method.fit(KEY, X, Y, config, **options)
    return model, method.predict_proba(model, X)


def pieces(X):
    q = clustering.kmeans(KEY, X, 2).memberships
    given = Y, q, clusterreg.top_neighbors(q, 3, X=X)
    labels = clusterreg.initial_labels(*given, n_classes=2, kappa=5.0, init="spread")
    options = {"lam": 0.2, "kappa": 5.0}
    found = clusterreg.loss(X, *given, **options), clusterreg.targets(labels, *given, **options)
    return *found, given[1:], clusterreg.penalty_matrix(q, 5.0)


CALLS = {
    "auto": lambda X: fit_and_predict(clusterreg, X, clusterreg.Config(2)),
    "approximate": lambda X: fit_and_predict(
        clusterreg, X, clusterreg.Config(2), n_clusters=2, neighbor_search="approximate"
    ),
    "rbf": lambda X: clusterreg.train(
        KEY, one_partition(X), Y, clusterreg.Config(2, network="rbf", lam=np.float64(1))
    ),
    "train_with": lambda X: clusterreg.train_with(
        KEY,
        one_partition(X),
        Y,
        clusterreg.Config(2),
        network=clusterreg.MLP(),
        optimizer=optax.adam(0.1),
    ),
    "curve": lambda X: clusterreg.learning_curve(KEY, one_partition(X), Y, clusterreg.Config(2)),
    "pieces": pieces,
    "forces": lambda X: fit_and_predict(forces, X, forces.Config(2)),
    "listed": lambda X: forces.fit(KEY, X, Y, forces.Config(2), neighbor_search="approximate"),
    "simulate": lambda X: forces.simulate(
        forces.prepare(KEY, X, scale=1.0), Y, forces.Config(2), 3
    ),
    "force": lambda X: forces.force(X, Y >= 0, 1.0, 1.0),
    "graph": lambda X: graph.solve(graph.knn(KEY, X), X, diagonal=1.0),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CALLS)
def test_results_have_the_precision_of_the_rows(name, dtype):
    with jax.enable_x64(True):
        leaves = jax.tree.leaves(jax.eval_shape(CALLS[name], X.astype(dtype)))
    assert {one.dtype for one in leaves if one.dtype.kind == "f"} == {np.dtype(dtype)}


@pytest.mark.parametrize(("method", "options"), [(clusterreg, {"n_clusters": 2}), (forces, {})])
def test_digits_that_float32_lacks_are_used(method, options):
    with jax.enable_x64(True):
        rows = jnp.asarray(1e9 + X)
        model = method.fit(KEY, rows, Y, method.Config(2), **options)
        np.testing.assert_array_equal(method.predict_proba(model, rows).argmax(axis=1), TRUTH)
