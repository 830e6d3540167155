"""Laplacian RLS and TSVM against float64 solutions with the whole kernel matrix."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from ssljax.baselines import laprls, tsvm
from ssljax.baselines.parts import graphs

KEY = jax.random.key(0)
N = 90
ROWS, CLASSES = make_blobs(N + 20, 4, centers=3, center_box=(-3, 3), random_state=1)
X, NEW, TRUTH = ROWS[:N], ROWS[N:], CLASSES[:N]
Y = np.where(np.arange(N) < 11, TRUTH, -1).astype(np.int32)
HIDDEN = Y < 0


def kernel(rows, width):
    return np.exp(-cdist(rows, X, "sqeuclidean") / (2 * (width * np.quantile(pdist(X), 0.25)) ** 2))


@pytest.mark.parametrize("power", [1, 2])
def test_laprls_is_the_representer_solution(power):
    W = kneighbors_graph(X, 6).toarray()
    W = (W + W.T) * N / (2 * W.sum())
    degree, K, n_labels = W.sum(axis=1), kernel(X, 0.5), np.sum(~HIDDEN)
    L = degree[:, None] * np.linalg.matrix_power(np.eye(N) - W / degree[:, None], power)
    bias = np.bincount(Y[~HIDDEN]) / n_labels
    targets = np.where(HIDDEN[:, None], 0, (Y[:, None] == np.arange(3)) - bias)
    system = ~HIDDEN[:, None] * K + n_labels * (1e-3 * np.eye(N) + 2.0 * L @ K / N)
    coefficients = np.linalg.solve(system, targets)

    config = laprls.Config(3, ridge=1e-3, smoothness=2.0, max_labels=16)
    model = laprls.fit(KEY, X, Y, config, graph=W, power=power)
    want = softmax(3 * (kernel(ROWS, 0.5) @ coefficients + bias), axis=1)
    np.testing.assert_allclose(model.probabilities[HIDDEN], want[:N][HIDDEN], atol=1e-3)
    np.testing.assert_allclose(laprls.predict_proba(model, NEW), want[N:], atol=1e-3)


def test_low_rank_is_near_full_rank_and_too_many_labels_fail():
    config = laprls.Config(3, ridge=1e-3, smoothness=2.0, max_labels=16)
    full, low = (laprls.prepare(KEY, X, kernel_width=1.5, n_landmarks=m) for m in (N, 40))
    roomy = replace(config, max_labels=None)  # More slots than features: the other system.
    models = laprls.train(KEY, full, Y, config), laprls.train(KEY, low, Y, roomy)
    np.testing.assert_allclose(models[0].probabilities, models[1].probabilities, atol=0.02)
    assert not models[0].report.failed
    assert laprls.train(KEY, full, TRUTH.astype(np.int32), config).report.failed


def annealed_scores(sign, share, C, weight):
    """The same objective and schedule, by SciPy's L-BFGS."""
    values, vectors = np.linalg.eigh(kernel(X, 0.7))
    features = vectors * np.sqrt(np.maximum(values, 0))
    features -= features.mean(axis=0)

    def objective(w, C_star):
        f = features @ w + 2 * share - 1
        hinge, bump = np.maximum(1 - sign * f, 0) * ~HIDDEN, np.exp(-3 * f**2) * HIDDEN
        slope = -2 * C * sign * hinge - 6 * C_star * f * bump
        return w @ w / 2 + C * hinge @ hinge + C_star * bump.sum(), w + slope @ features

    w = np.zeros(N)
    for C_star in weight * C * np.sum(~HIDDEN) / np.sum(HIDDEN) * 2.0 ** np.arange(-10, 1):
        w = minimize(objective, w, (C_star,), "L-BFGS-B", jac=True, tol=1e-12).x
    return features @ w + 2 * share - 1


@pytest.fixture(scope="module")
def prepared():
    return tsvm.prepare(KEY, X, kernel_width=0.7)


@pytest.mark.parametrize("weight", [0.0, 1.0])
def test_tsvm_finds_the_annealed_minimum_for_each_class(prepared, weight):
    shares = np.array([0.3, 0.3, 0.4])
    scores = [annealed_scores(2.0 * (c == Y) - 1, shares[c], 10, weight) for c in range(3)]
    config = tsvm.Config(3, C=10, unlabelled_weight=weight, class_shares=shares)
    model = tsvm.train(KEY, prepared, Y, config)
    want = softmax(1.5 * np.transpose(scores), axis=1)
    np.testing.assert_allclose(model.probabilities[HIDDEN], want[HIDDEN], atol=0.01)
    np.testing.assert_allclose(tsvm.predict_proba(model, X), want, atol=0.01)
    assert model.report.converged


def test_tsvm_keeps_its_balance_and_reports_its_limit(prepared):
    y = np.where(HIDDEN, -1, Y == 0).astype(np.int32)
    model = tsvm.train(KEY, prepared, y, tsvm.Config(2, max_iter=1))
    probabilities = np.asarray(tsvm.predict_proba(model, X))
    f = np.log(probabilities[:, 1] / probabilities[:, 0]) / 3
    assert f.mean() == pytest.approx(2 * y[~HIDDEN].mean() - 1, abs=1e-3)
    assert not model.report.converged


def test_the_tsvms_boundary_avoids_the_rows_that_have_many_copies():
    rows, y = np.linspace(0, 1, 21)[:, None], np.r_[0, [-1] * 19, 1]

    def margin(row):
        counts = np.where(np.arange(21) == row, 400.0, 1.0)
        model = tsvm.fit(jax.random.key(0), rows, y, tsvm.Config(2), counts=counts)
        return abs(model.probabilities[9, 0] - 0.5)

    assert margin(9) > margin(2) + 0.1


def test_laprls_measures_its_features_a_few_at_a_time_as_it_does_at_once(monkeypatch):
    rng = np.random.default_rng(0)
    X, values = rng.normal(size=(2, 60, 7)).astype(np.float32)
    graph = graphs.prepare(jax.random.key(0), X).graph
    whole = laprls._roughness(graph, values, 2)
    monkeypatch.setattr(laprls, "_ENTRIES_AT_ONCE", 150)
    np.testing.assert_allclose(laprls._roughness(graph, values, 2), whole, atol=1e-5)
