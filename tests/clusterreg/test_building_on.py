"""What a researcher needs to take ClusterReg apart."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from sklearn.datasets import make_blobs

from ssljax import clustering, clusterreg

KEY = jax.random.key(0)
X, TRUTH = make_blobs(90, n_features=4, centers=3, cluster_std=1.5, random_state=1)
Y = np.where(np.arange(90) < 12, TRUTH, -1).astype(np.int32)
CONFIG, ADAM = clusterreg.Config(3, hidden_units=5), optax.adam(0.1)


@pytest.fixture(scope="module")
def prepared():
    return clusterreg.prepare(KEY, X, clusterer="kmeans", n_clusters=3, n_neighbors=8)


@dataclass(frozen=True)
class Affine:
    def init(self, key, X, n_classes):
        return jnp.zeros((X.shape[1], n_classes), X.dtype), jnp.zeros(n_classes, X.dtype)

    def apply(self, params, X):
        return X @ params[0] + params[1][None]


@pytest.mark.parametrize(
    ("network", "rows", "metric"),
    [
        (Affine(), X + 3, "euclidean"),
        (Affine(), X, "cosine"),
        (clusterreg.Linear(), 500 * X + 9000, "euclidean"),
        (clusterreg.MLP(hidden_units=5), 500 * X + 9000, "euclidean"),
        (clusterreg.RBF(hidden_units=9), 500 * X + 9000, "euclidean"),
    ],
)
def test_train_with_gives_parameters_for_the_users_own_rows(network, rows, metric):
    prepared = clusterreg.prepare(KEY, rows, memberships=np.eye(3)[TRUTH], metric=metric)
    model = clusterreg.train_with(KEY, prepared, Y, CONFIG, network=network, optimizer=ADAM)
    own = jax.nn.softmax(network.apply(model.params, jnp.asarray(rows)))
    np.testing.assert_allclose(own, model.probabilities, atol=1e-3)
    np.testing.assert_allclose(clusterreg.predict_proba(model, rows), own, atol=1e-3)
    assert np.mean(own.argmax(axis=1) == TRUTH) > 0.95


def test_parameters_that_hold_a_function_are_explained(prepared):
    class Whole(Affine):
        def init(self, key, X, n_classes):
            return *super().init(key, X, n_classes), jax.nn.relu

    with pytest.raises(TypeError, match="only arrays"):
        clusterreg.train_with(KEY, prepared, Y, CONFIG, network=Whole(), optimizer=ADAM)


@pytest.mark.parametrize("optimizer", ["auto", "adam"])
def test_a_learning_curve_passes_through_the_models_of_train(prepared, optimizer):
    config = replace(CONFIG, max_iter=6, optimizer=optimizer)
    curve = clusterreg.learning_curve(KEY, prepared, Y, config, measure=lambda p: {"all": p})
    given = Y, prepared.memberships, prepared.neighbors
    assert curve.loss.shape == (6,)
    for n_steps in (1, 6):
        found = clusterreg.train(KEY, prepared, Y, replace(config, max_iter=n_steps)).probabilities
        np.testing.assert_allclose(curve.measured["all"][n_steps - 1], found, atol=1e-3)
        loss = clusterreg.loss(jnp.log(found), *given, lam=0.2, kappa=5.0)
        np.testing.assert_allclose(curve.loss[n_steps - 1], loss, rtol=0.02)


def test_learning_curves_map_over_settings(prepared):
    def curve(lam):
        return clusterreg.learning_curve(KEY, prepared, Y, replace(CONFIG, lam=lam))

    lanes = jax.vmap(curve)(jnp.array([0.2, 2.0]))
    assert lanes.measured is None
    np.testing.assert_allclose(lanes.loss[0], curve(0.2).loss, rtol=0.05)


def test_a_loop_of_ones_own_rebuilds_the_usual_start(prepared):
    given, network = (Y, prepared.memberships, prepared.neighbors), Affine()
    labels = clusterreg.initial_labels(*given, n_classes=3, kappa=5.0, init="spread")

    @jax.jit
    def step(params, labels):
        def loss(params):
            logits = network.apply(params, X)
            return clusterreg.loss(logits, *given, lam=0.2, kappa=5.0, pseudo_labels=labels)

        return jax.tree.map(lambda p, g: p - 0.1 * g, params, jax.grad(loss)(params))

    params = network.init(KEY, jnp.asarray(X), 3)
    for number in range(53):
        params = step(params, labels if number < 50 else jax.nn.softmax(network.apply(params, X)))
    config, parts = replace(CONFIG, max_iter=3, weight_decay=0), {"optimizer": optax.sgd(0.1)}
    model = clusterreg.train_with(KEY, prepared, Y, config, network=network, **parts)
    np.testing.assert_allclose(model.params[0], params[0], atol=1e-4)
    with pytest.raises(ValueError, match="init must be"):
        clusterreg.initial_labels(*given, n_classes=3, kappa=5.0, init="random")


@pytest.mark.parametrize("name", clustering.__all__)
def test_a_clusterer_refuses_a_gradient_that_is_not_stopped(name):
    def loss(X, treat):
        return jnp.sum(treat(getattr(clustering, name)(KEY, X, 3).memberships)[:, :1] * X)

    with pytest.raises(TypeError, match="A clusterer makes hard choices"):
        jax.eval_shape(jax.grad(lambda X: loss(X, lambda q: q)), X)
    assert jax.eval_shape(jax.grad(lambda X: loss(X, jax.lax.stop_gradient)), X).shape == X.shape
