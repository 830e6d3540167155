"""The graph methods against their closed forms in float64, on a graph that the test builds."""

import jax
import numpy as np
import pytest
from jax.experimental.sparse import BCOO
from scipy import linalg
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.semi_supervised import LabelSpreading

from benchmarks.datasets import bent_classes, percent_error
from ssljax import PoissonLearningClassifier
from ssljax.baselines import harmonic, poisson, sgt, spreading

KEY = jax.random.key(0)
N, G = 90, 3
X, TRUTH = make_blobs(N, 4, centers=G, center_box=(-2, 2), random_state=1)
Y = np.where(np.arange(N) < 11, TRUTH, -1).astype(np.int32)
HIDDEN, LABELS = Y < 0, (Y[:, None] == np.arange(G)).astype(float)


def documented_graph():
    distance = kneighbors_graph(X, 10, mode="distance").toarray()
    reach = distance.max(axis=1)
    weight = np.exp(-4 * distance**2 / np.outer(reach, reach)) * (distance > 0)
    return (weight + weight.T) / 2


W = documented_graph()
L = np.diag(W.sum(axis=1)) - W


@pytest.fixture(scope="module")
def prepared():
    return harmonic.prepare(KEY, X, graph=W)


def assert_proportional(model, mass, atol=1e-4):
    want = np.where(HIDDEN[:, None], mass / mass.sum(axis=1, keepdims=True), LABELS)
    np.testing.assert_allclose(model.probabilities, want, atol=atol)
    assert model.report.converged and not model.report.failed and np.all(model.report.reached)


def harmonic_function():
    f = LABELS.copy()
    f[HIDDEN] = np.linalg.solve(L[HIDDEN][:, HIDDEN], W[HIDDEN] @ LABELS)
    return f


def test_the_plain_harmonic_function(prepared):
    model = harmonic.train(KEY, prepared, Y, harmonic.Config(G, normalize_mass=False))
    assert_proportional(model, harmonic_function())


@pytest.mark.parametrize("given", [None, np.array([5.0, 3, 2])])
def test_class_mass_normalisation(prepared, given):
    f, shares = harmonic_function(), LABELS.sum(axis=0) + 1 if given is None else given
    model = harmonic.train(KEY, prepared, Y, harmonic.Config(G, class_shares=given))
    assert_proportional(model, f * shares / f[HIDDEN].sum(axis=0))


@pytest.mark.parametrize(
    "graph", [None, BCOO.fromdense(2 * np.triu(W) + np.eye(N), nse=N * N)], ids=["built", "sparse"]
)
def test_the_built_graph_and_a_one_sided_sparse_one_are_the_same_graph(graph):
    model = spreading.fit(KEY, X, Y, spreading.Config(G), graph=graph)
    root = np.sqrt(W.sum(axis=1))
    assert_proportional(model, np.linalg.solve(np.eye(N) - 0.9 * W / np.outer(root, root), LABELS))


@pytest.mark.parametrize("alpha", [0.01, 0.2, 0.99])
def test_spreading_agrees_with_scikit_learn(prepared, alpha):
    peer = LabelSpreading(lambda *_: W, alpha=alpha, tol=1e-14, max_iter=10_000).fit(X, Y)
    model = spreading.train(KEY, prepared, Y, spreading.Config(G, alpha=alpha))
    assert_proportional(model, peer.label_distributions_, atol=5e-4)


def test_spreading_is_right_where_it_is_faint_and_says_where_it_faded():
    y = np.array([0] + [-1] * (N - 2) + [1], np.int32)
    chain = harmonic.prepare(KEY, X, graph=np.eye(N, k=1))
    model = spreading.train(KEY, chain, y, spreading.Config(G, alpha=0.2))
    np.testing.assert_array_equal(np.argmax(model.probabilities, axis=1), np.arange(N) >= N / 2)
    faded = spreading.train(KEY, chain, y, spreading.Config(G, alpha=0.001)).report.reached
    assert np.all(faded[:10]) and not np.any(faded[30:60])


def test_poisson_learning_solves_its_equation(prepared):
    source = np.where(HIDDEN[:, None], 0, LABELS - LABELS[~HIDDEN].mean(axis=0))
    u = np.linalg.lstsq(np.vstack([L, np.diag(L)]), np.vstack([source, np.zeros(G)]))[0]
    model = poisson.train(KEY, prepared, Y, poisson.Config(G, decay=0))
    assert_proportional(model, np.exp(u / np.abs(u[HIDDEN]).mean()), atol=1e-3)


def test_poissons_own_decay_follows_the_farthest_row_from_a_label():
    y = np.array([0] + [-1] * 9 + [1] + [-1] * (N - 11), np.int32)
    chain = harmonic.prepare(KEY, X, graph=np.eye(N, k=1))
    own, given, other = (
        poisson.train(KEY, chain, y, poisson.Config(2, decay=decay)).probabilities
        for decay in (None, 1 / (2 * 79) ** 2, 1 / 79**2)
    )
    np.testing.assert_allclose(own, given, atol=1e-4)
    assert np.abs(own - other).max() > 0.01


def test_poisson_learning_beats_the_nearest_label_when_the_counts_of_labels_differ(optimised):
    X, truth, y = bent_classes(8000)
    nearest = KNeighborsClassifier(1).fit(X[y >= 0], y[y >= 0]).predict(X)
    found = [PoissonLearningClassifier(decay=d).fit_predict(X, y) for d in (None, 1e-5)]
    own, slight, to_beat = percent_error([*found, nearest], truth, y)
    assert own < min(slight, to_beat) - 2


def test_sgt_agrees_with_the_papers_eigenproblem():
    d, c, n_labels = 12, 300.0, np.sum(~HIDDEN)
    V = linalg.eigh(L, np.diag(np.diag(L)))[1][:, 1 : d + 1]
    V /= np.linalg.norm(V, axis=0)
    scores = []
    for inside in LABELS.T:
        outside, positive = ~HIDDEN - inside, inside.sum()
        high, low = (n_labels / positive - 1) ** 0.5, -((n_labels / positive - 1) ** -0.5)
        cost = n_labels / 2 * (inside / positive + outside / (n_labels - positive))
        A = np.diag(np.arange(1.0, d + 1) ** 2) + c * V.T * cost @ V
        b = c * V.T @ (cost * (high * inside + low * outside))
        values = np.linalg.eigvals(np.block([[A, -np.eye(d)], [-np.outer(b, b) / N, A]]))
        lowest = values[np.abs(values.imag) < 1e-9].real.min()
        scores.append(V @ np.linalg.solve(A - lowest * np.eye(d), b) - (high + low) / 2)
    model = sgt.fit(KEY, X, Y, sgt.Config(G, c=c), graph=W, n_eigenvectors=d)
    assert_proportional(model, np.exp(scores).T, atol=5e-3)


@pytest.mark.parametrize("method", [harmonic, spreading, poisson, sgt])
def test_a_disconnected_graph(method):
    """A chain with two classes, a chain with one, a chain with none, and a lone row."""
    chains = linalg.block_diag(*(np.eye(n, k=1) for n in (40, 30, 19, 1)))
    y = np.full(N, -1, np.int32)
    y[[0, 39, 55]] = 0, 1, 2
    options = {"n_eigenvectors": 12} if method is sgt else {}
    model = method.fit(KEY, X, y, method.Config(G), graph=chains, **options)
    labels = np.argmax(model.probabilities, axis=1)
    assert np.all(labels[:12] == 0) and np.all(labels[28:40] == 1) and np.all(labels[40:70] == 2)
    np.testing.assert_array_equal(model.report.reached, np.arange(N) < 70)
    np.testing.assert_allclose(model.probabilities[70:], 1 / 3, rtol=1e-6)
    assert model.report.converged


@pytest.mark.parametrize("method", [harmonic, spreading, poisson])
def test_the_iteration_limit_is_reported(method, prepared):
    report = method.train(KEY, prepared, Y, method.Config(G, max_iter=2)).report
    assert report.steps == 2 and not report.converged and np.all(report.reached)


def test_wrong_shapes_are_errors(prepared):
    with pytest.raises(ValueError, match="graph must have shape"):
        harmonic.prepare(KEY, X, graph=W[1:, 1:])
    with pytest.raises(ValueError, match="class_shares must have shape"):
        harmonic.train(KEY, prepared, Y, harmonic.Config(G, class_shares=np.ones(2)))
    with pytest.raises(ValueError, match="n_eigenvectors"):
        sgt.prepare(KEY, X, n_eigenvectors=N)
