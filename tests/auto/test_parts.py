"""The pieces of the default classifier, each against a plain NumPy statement of it."""

import jax
import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from ssljax.auto import diffusion, vote
from ssljax.auto.experts import EXPERTS, ridge
from ssljax.geometry.graph import Links, propagate
from ssljax.geometry.neighbors import nearest

KEY = jax.random.key(0)


def test_ridge_predicts_each_row_as_a_fit_without_it_does():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(12, 3)), rng.normal(size=(12, 2))
    gram, used = X @ X.T, np.arange(12) < 9
    coefficients, held_out = jax.jit(ridge)(gram, 0.5, targets * used[:, None], used)
    for row in range(9):
        others = np.delete(np.arange(9), row)
        refit = KernelRidge(alpha=0.5).fit(X[others], targets[others])
        np.testing.assert_allclose(held_out[row], refit.predict(X[[row]])[0], atol=2e-3)
    expected = KernelRidge(alpha=0.5).fit(X[:9], targets[:9]).dual_coef_
    np.testing.assert_allclose(coefficients, np.pad(expected, ((0, 3), (0, 0))), atol=1e-2)


@pytest.fixture(scope="module")
def graph():
    """Two groups of 40 rows that no edge joins, and every row as its own anchor."""
    points = np.random.default_rng(0).normal(size=(80, 6)).astype(np.float32)
    points[:40, 0] += 30
    built = jax.jit(lambda x: diffusion.diffuse(KEY, nearest(KEY, x, 10), 0.1))(points)
    links = Links(np.arange(80)[:, None], np.ones((80, 1), np.float32))
    return built, links, *jax.jit(diffusion.gram)(built, links)


def test_graph_kernels_are_powers_of_the_inverse_laplacian(graph):
    built, _, grams, gains = graph
    adjacency = np.asarray(jax.jit(propagate)(built.graph, np.eye(80, dtype=np.float32)), float)
    constant = np.sqrt(built.graph.degree / np.sum(built.graph.degree))
    inverse = np.linalg.inv(1.02 * np.eye(80) - adjacency) - np.outer(constant, constant) / 0.02
    for gram, power in zip(grams[:2], (2, 4), strict=True):
        kernel = np.linalg.matrix_power(inverse, power)
        lengths = np.sqrt(np.diag(kernel))
        np.testing.assert_allclose(gram, kernel / lengths / lengths[:, None], atol=0.06)
    assert np.abs(np.log(built.gain / gains[:2])).max() < 0.3


def test_gap_kernel_tells_unjoined_groups_apart(graph):
    side = np.where(np.arange(80) < 40, 1, -1)
    assert np.min(graph[2][2] * np.outer(side, side)) > 0.3


def test_expand_applies_the_same_kernels_as_gram(graph):
    built, links, grams, gains = graph
    coefficients = np.random.default_rng(1).normal(size=(3, 80, 2)).astype(np.float32)
    exact = diffusion.Diffusion(built.graph, gains[:2], built.gaps)
    scores = jax.jit(diffusion.expand)(exact, links, coefficients * gains[:, :, None])
    np.testing.assert_allclose(scores, np.sum(np.asarray(grams) @ coefficients, axis=0), atol=1e-3)


def test_more_labels_overrule_the_prior():
    least = int(np.argmin([expert.prior for expert in EXPERTS]))

    def weight(n_labels):
        targets = np.eye(2)[np.arange(n_labels) % 2] - 0.5
        held_out = np.zeros((n_labels, len(EXPERTS), 2))
        held_out[:, least] = targets / 2
        return jax.jit(vote.weigh)(held_out, targets, n_labels)[least]

    assert weight(2) < 0.2
    assert weight(50) > 0.95


def test_probabilities_are_sharper_when_held_out_labels_come_out_right():
    labels = np.eye(2)[np.arange(40) % 2]
    sharpness = jax.jit(lambda scores: vote.sharpness(scores, np.full(2, 0.5), labels))
    assert 3 * sharpness(0.1 - labels / 5) < sharpness(labels / 2) < 20
