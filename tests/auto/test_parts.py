"""The pieces of the default classifier, each against a plain NumPy statement of it."""

import dataclasses

import jax
import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from ssljax.auto import calibration, diffusion, relevance, vote
from ssljax.auto.first_round import ridge
from ssljax.auto.shares import balanced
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
    return built, links, jax.jit(diffusion.spread)(built, links)


def inverse(built, epsilon):
    adjacency = np.asarray(jax.jit(propagate)(built.graph, np.eye(80, dtype=np.float32)), float)
    return epsilon * np.linalg.inv((1 + epsilon) * np.eye(80) - adjacency)


def test_graph_kernels_come_from_the_inverse_laplacian(graph):
    built, grams = graph[0], jax.jit(diffusion.gram)(*graph)
    root = np.sqrt(built.graph.degree)
    varying = inverse(built, 0.02) - np.outer(root, root) / np.sum(built.graph.degree)
    lengths = np.linalg.norm(varying, axis=0)
    np.testing.assert_allclose(grams[0], varying @ varying / lengths / lengths[:, None], atol=0.06)
    assert np.abs(np.log(built.gain * lengths)).max() < 0.3
    poisson = varying / root / root[:, None]
    np.testing.assert_allclose(grams[2], poisson, atol=0.1 * poisson.max())


def test_gap_kernel_tells_unjoined_groups_apart(graph):
    side = np.where(np.arange(80) < 40, 1, -1)
    assert np.min(jax.jit(diffusion.gram)(*graph)[1] * np.outer(side, side)) > 0.3


def test_expand_applies_the_same_kernels_as_gram(graph):
    built, _, found = graph
    coefficients = np.random.default_rng(1).normal(size=(3, 80, 2)).astype(np.float32)
    exact = diffusion.Diffusion(built.graph, found.gain, built.gaps)
    scores = jax.jit(diffusion.expand)(exact, found, coefficients)
    np.testing.assert_allclose(scores, jax.jit(diffusion.gram)(*graph) @ coefficients, atol=1e-3)


def test_an_average_follows_walks_that_leave_their_start(graph):
    built, values = graph[0], np.random.default_rng(2).random((2, 80), np.float32)
    root = np.sqrt(built.graph.degree)
    walks = 1.3 * inverse(built, 0.3) * root / root[:, None] - 0.3 * np.eye(80)
    np.testing.assert_allclose(walks.sum(axis=1), 1, atol=1e-4)
    found = jax.jit(lambda: diffusion.average(built, values, far=False))()
    np.testing.assert_allclose(found, values @ walks.T, atol=0.05)


def test_balancing_gives_the_shares():
    found = np.random.default_rng(0).dirichlet([5, 1, 1], 200).T.astype(np.float32)
    found = balanced(found, np.array([0.2, 0.3, 0.5], np.float32), 40)
    np.testing.assert_allclose(found.mean(axis=1), [0.2, 0.3, 0.5], atol=1e-3)
    np.testing.assert_allclose(found.sum(axis=0), 1, atol=1e-5)


@pytest.mark.parametrize("error", [0.05, 0.3, 0.6])
def test_sharpness_makes_the_mean_doubt_the_expected_error(error):
    logits, is_open = np.random.default_rng(0).normal(size=(3, 300)), np.arange(300) > 100
    sharp = jax.nn.softmax(jax.jit(calibration.sharpness)(logits, is_open, error) * logits, axis=0)
    assert 1 - sharp.max(axis=0)[is_open].mean() == pytest.approx(error, abs=0.01)


def test_the_weights_are_small_and_a_clue_past_its_range_counts_as_at_the_edge():
    assert vote.WEIGHTS.stat().st_size < 200_000
    network = vote.networks()["second"]
    edge = network["task range"][1]
    np.testing.assert_array_equal(*(vote.standard(network, "task", edge + x) for x in (0, 100)))


def labelled_columns():
    """Three classes that differ in the first of eight columns, and two spare slots."""
    rng = np.random.default_rng(0)
    classes, points = np.arange(20) % 3, rng.normal(size=(20, 8)).astype(np.float32)
    points[:, 0] += 2 * classes
    return points, np.eye(3, dtype=np.float32)[classes] * (np.arange(20) < 18)[:, None]


def test_relevance_is_the_fourth_power_of_the_explained_share():
    points, labels = labelled_columns()
    found = jax.jit(lambda x: relevance.relevance(relevance.scatter(x, labels)))(points)
    variance = points[:18].var(axis=0)
    variance += 0.2 * np.average(variance, weights=variance)
    explained = points[:18].reshape(6, 3, 8).mean(axis=0).var(axis=0) / variance
    expected = np.maximum(explained / explained.max(), 0.01) ** 4
    np.testing.assert_allclose(found, expected / (expected @ variance), rtol=1e-3)
    assert found.argmax() == 0


def test_a_hidden_label_plays_no_part_in_choosing_its_columns():
    points, labels = labelled_columns()
    found = relevance.scatter(points, labels)
    without = relevance.relevance_without(found, points, labels)
    for row in range(18):
        others = relevance.scatter(np.delete(points, row, 0), np.delete(labels, row, 0))
        expected = relevance.relevance(dataclasses.replace(others, variance=found.variance))
        np.testing.assert_allclose(without[row], expected, rtol=1e-2, atol=1e-6)


def test_ridge_scores_a_hidden_row_through_its_own_kernel():
    rng = np.random.default_rng(0)
    X, targets, unseen = (rng.normal(size=(12, width)) for width in (3, 2, 12))
    used = np.arange(12) < 9
    held_out = jax.jit(ridge)(X @ X.T, 0.5, targets * used[:, None], used, unseen)[1]
    for row in range(9):
        others = np.delete(np.arange(9), row)
        refit = KernelRidge(alpha=0.5).fit(X[others], targets[others])
        np.testing.assert_allclose(held_out[row], unseen[row, others] @ refit.dual_coef_, atol=2e-2)
