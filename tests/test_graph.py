"""``ssljax.graph``, and the methods, grids and comparisons that take its graphs."""

import dataclasses
from types import SimpleNamespace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.sparse import BCOO, BCSR
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ssljax
from ssljax import evaluation, graph, search
from ssljax.baselines import poisson, spreading
from ssljax.estimators.catalog import ESTIMATORS

KEY, RNG = jax.random.key(0), np.random.default_rng(0)
A = RNG.random((30, 30)) * (RNG.random((30, 30)) < 0.3)  # One-way edges, and some loops.
W, F = (A + A.T) / 2, RNG.normal(size=(30, 3))
LAPLACIAN = np.diag(W.sum(axis=1)) - W
X, TRUTH = make_moons(120, noise=0.05, random_state=0)
Y = evaluation.label_splits(TRUTH, per_class=2, n_splits=1)[0]
ON_A_GRAPH = ["harmonic", "laprls", "poisson", "poisson_mbo", "sgt", "spreading"]
FORMS = {
    "array": np.asarray,
    "lists": np.ndarray.tolist,
    "jax": jnp.asarray,
    "csr": sparse.csr_array,
    "lil matrix": sparse.lil_matrix,
    "bcoo": BCOO.fromdense,
    "padded bcoo": lambda a: BCOO.fromdense(a, nse=500),
    "batched bcoo": lambda a: BCOO.fromdense(a, n_batch=1),
    "bcsr": BCSR.fromdense,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_matrix_gives_the_same_graph(form):
    g = graph.from_adjacency(FORMS[form](A))
    np.testing.assert_allclose(g.degree, W.sum(axis=1), rtol=1e-5)
    np.testing.assert_allclose(graph.propagate(g, F), W @ F, atol=1e-5)
    assert graph.to_bcoo(g).nse == np.count_nonzero(W)
    np.testing.assert_allclose(graph.to_bcoo(g).todense(), W, atol=1e-6)


def test_a_traced_graph_comes_out_with_each_edge_once():
    found = jax.jit(lambda a: graph.to_bcoo(graph.from_adjacency(a)))(BCOO.fromdense(A))
    np.testing.assert_allclose(np.sum(found.data**2), np.sum(W**2), rtol=1e-5)
    assert np.sum(found.indices[:, 0] < 30) == np.count_nonzero(W)


@pytest.mark.parametrize("weights", [-A, np.where(A > 0.9, np.nan, A), A[:5], [1, 2]])
def test_unsound_weights_are_refused(weights):
    with pytest.raises(ValueError, match="W must"):
        graph.from_adjacency(weights)


@pytest.mark.parametrize("bad", [-1.0, np.nan])
def test_unsound_weights_fail_a_compiled_fit(bad):
    def fit(a):
        y = np.where(np.arange(30) < 2, np.arange(30), -1)
        return spreading.fit(KEY, None, y, spreading.Config(2), graph=graph.from_adjacency(a))

    spoilt = A.copy()
    spoilt[3, 4] = spoilt[4, 3] = bad
    assert jax.jit(fit)(spoilt).report.failed and not jax.jit(fit)(A).report.failed


@pytest.mark.parametrize("diagonal", [0.01, RNG.random(30), 1e6 * (np.arange(30) < 3)])
def test_solve_agrees_with_a_dense_solve(diagonal):
    B = F * np.maximum(np.broadcast_to(diagonal, 30), 1)[:, None]
    U, converged = graph.solve(graph.from_adjacency(A), B, diagonal=diagonal)
    expected = np.linalg.solve(LAPLACIAN + np.eye(30) * diagonal, B)
    np.testing.assert_allclose(U, expected, atol=1e-3 * np.abs(expected).max())
    assert converged


def chain(n_nodes, middle=1.0):
    weights = np.where(np.arange(n_nodes - 1) == n_nodes // 2, middle, 1.0)
    return sparse.diags_array([weights, weights], offsets=[1, -1]).tocsr()


@pytest.mark.parametrize(
    ("weights", "diagonal"),
    [
        (chain(2000), 0),
        (chain(50), 1e-6),
        (chain(50, 1e-5), np.eye(50)[0]),
        (chain(50) + 1e4 * sparse.eye_array(50), 0),
        (1e-25 * chain(50), 0),
    ],
    ids=["long", "barely held", "weak edge", "loops", "tiny weights"],
)
@pytest.mark.parametrize("size", [1e-20, 1.0])
def test_solve_keeps_its_digits_on_hard_systems(weights, diagonal, size):
    B = np.zeros(weights.shape[0])
    B[0], B[-1] = size, -size * (not np.any(diagonal))
    U, converged = graph.solve(graph.from_adjacency(weights), B, diagonal=diagonal)
    system = sparse.csgraph.laplacian(weights).toarray() + np.eye(len(B)) * diagonal
    expected = np.linalg.lstsq(system, B, rcond=1e-12)[0]
    np.testing.assert_allclose(U, expected, atol=1e-3 * np.abs(expected).max())
    assert converged


def test_a_nan_spreads_only_along_edges():
    found = graph.propagate(graph.from_adjacency(chain(50)), np.r_[np.nan, np.ones(49)])
    assert np.isnan(found[1]) and np.isfinite(found[2:]).all()


def test_the_wrong_kind_of_matrix_is_named():
    with pytest.raises(TypeError, match="from_adjacency"):
        poisson.fit(KEY, None, Y, poisson.Config(2), graph=chain(120))
    with pytest.raises(TypeError, match="from_adjacency"):
        graph.propagate(chain(30), F)
    with pytest.raises(TypeError, match="graph="):
        ssljax.SpreadingClassifier().fit(BCOO.fromdense(X), Y)


def test_a_singular_system_has_a_solution_only_if_each_part_sums_to_zero():
    two_parts = sparse.block_diag([sparse.coo_array(part) for part in (W, W, [[0]])])
    g, centred = graph.from_adjacency(two_parts), F[:, 0] - F[:, 0].mean()
    U, converged = graph.solve(g, np.r_[centred, -centred, 0])
    np.testing.assert_allclose(LAPLACIAN @ U[:30], centred, atol=1e-4)
    assert converged and abs(np.diag(LAPLACIAN) @ U[30:60]) < 1e-4 and U[60] == 0
    assert not graph.solve(g, np.r_[centred + 1, centred - 1, 0])[1]
    assert not graph.solve(g, np.r_[centred, centred, 0], max_iter=2)[1]


@pytest.mark.parametrize("diagonal", [0.0, 0.3])
def test_gradients_are_those_of_the_dense_equations(diagonal):
    def ours(a, B):
        U, _ = graph.solve(graph.from_adjacency(a), B - B.mean(axis=0)[None], diagonal=diagonal)
        return jnp.sum(jnp.sin(U))

    def dense(a, B):
        w = (a + a.T) / 2 * (1 - np.eye(30))
        degree = w.sum(axis=1)
        pinned = jnp.outer(degree, degree) / 100 * (diagonal == 0)  # Makes the weighted mean 0.
        system = jnp.diag(degree + diagonal) - w + pinned
        return jnp.sum(jnp.sin(jnp.linalg.solve(system, B - B.mean(axis=0)[None])))

    for found, expected in zip(*(jax.grad(f, (0, 1))(A, F) for f in (ours, dense)), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-3)


def test_knn_maps_and_has_a_gradient():
    def energy(X, width):
        g = graph.knn(KEY, X, n_neighbors=5, edge_width=width)
        return jnp.sum(graph.solve(g, jnp.float32(Y >= 0), diagonal=1.0)[0] ** 2)

    lanes = jax.vmap(energy, (None, 0))(X, jnp.array([0.99, 1.01]))
    by_rows, by_width = jax.jit(jax.grad(energy, (0, 1)))(X, 1.0)
    np.testing.assert_allclose(by_width, (lanes[1] - lanes[0]) / 0.02, rtol=0.05)
    assert np.isfinite(by_rows).all() and np.any(by_rows)


def test_knn_is_the_graph_of_the_librarys_methods():
    own = poisson.fit(KEY, None, Y, poisson.Config(2), graph=graph.knn(KEY, X))
    usual = poisson.fit(KEY, X, Y, poisson.Config(2))
    np.testing.assert_allclose(own.probabilities, usual.probabilities, atol=1e-3)


@pytest.mark.parametrize("name", ON_A_GRAPH)
def test_every_graph_method_learns_from_a_graph_alone(name):
    g, method = graph.knn(KEY, X), ESTIMATORS[name]._method
    model = method.fit(KEY, None, Y, method.Config(2), graph=g)
    fitted = ESTIMATORS[name]().fit(None, Y, graph=g)
    assert np.mean(fitted.transduction_ == TRUTH) > 0.95 and not model.report.failed
    np.testing.assert_array_equal(model.probabilities.argmax(axis=1), fitted.transduction_)
    with pytest.raises(ValueError, match="graph without X"):
        method.predict_proba(model, X)


def test_a_grid_takes_graphs_as_an_option_or_an_axis():
    graphs = [graph.knn(KEY, X, n_neighbors=k) for k in (5, 10)]
    both = search.grid(spreading, KEY, None, Y, spreading.Config(2), {"graph": graphs})
    one = search.grid(spreading, KEY, None, Y, spreading.Config(2), {"key": [0]}, graph=graphs[1])
    np.testing.assert_allclose(both.probabilities[1:], one.probabilities, atol=1e-5)
    assert [record["graph"] for record in both.records] == [0, 1]
    with pytest.raises(ValueError, match="X is None"):
        spreading.fit(KEY, None, Y, spreading.Config(2))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Config:
    n_classes: int = dataclasses.field(metadata={"static": True})


class Model(NamedTuple):
    probabilities: jax.Array


def train(key, g, y, config):
    scores, _ = graph.solve(g, jax.nn.one_hot(y, config.n_classes), diagonal=0.01)
    return Model(jax.nn.softmax(scores))


def test_compare_gives_the_graph_to_those_that_take_one(tmp_path):
    wrong = graph.knn(KEY, RNG.normal(size=(120, 2)))
    models = {
        "poisson": ssljax.PoissonLearningClassifier(),
        "piped": make_pipeline(StandardScaler(), ssljax.SpreadingClassifier()),
        "logistic": LogisticRegression(),
    }
    options = {"per_class": 2, "n_splits": 2, "verbose": False, "path": tmp_path / "fits"}
    right, misled = (
        evaluation.compare(models, {"moons": (X, TRUTH)}, graph=g, **options).errors.mean(axis=2)
        for g in (graph.to_bcoo(graph.knn(KEY, X)), {"moons": wrong})
    )
    assert right[:2].max() < 0.03 and misled[:2].min() > 0.3 and right[2] == misled[2]


def test_compare_takes_a_graph_for_x_and_a_users_method_on_it():
    method = SimpleNamespace(
        Config=Config,
        prepare=lambda key, X, graph=None: graph,
        train=train,
        predict_proba=None,
        fit=None,
    )
    models = {"own": ssljax.as_estimator(method), "logistic": LogisticRegression()}
    with pytest.warns(Warning, match="only a graph"):
        found = evaluation.compare(
            models, {"moons": (graph.knn(KEY, X), TRUTH)}, per_class=2, n_splits=2, verbose=False
        )
    assert found.errors[0].max() < 0.03 and np.isnan(found.errors[1]).all()
