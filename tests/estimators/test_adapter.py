import dataclasses
import pickle
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ssljax
from ssljax.estimators.catalog import ESTIMATORS
from ssljax.runtime import methods
from tests.cases import TRUTH, X, Y
from tests.search import centroid_method

NAMES = np.array(["no", "yes", None])


def test_a_users_module_gives_its_own_answers_with_our_labels():
    model = ssljax.as_estimator(centroid_method, heat=30.0, n_components=3).fit(X, NAMES[Y])
    config = centroid_method.Config(2, heat=30.0)
    plain = centroid_method.fit(jax.random.key(0), X, Y, config, n_components=3)
    np.testing.assert_allclose(
        model.label_distributions_[Y < 0], plain.probabilities[Y < 0], atol=1e-5
    )
    assert model.predict(X).tolist() == NAMES[TRUTH].tolist()
    assert model.reached_.all()


def test_it_is_cloned_pickled_and_put_in_a_pipeline():
    model = clone(ssljax.as_estimator(centroid_method, power=1)).set_params(heat=2)
    assert repr(model) == "CentroidMethodEstimator(heat=2, power=1)"
    shared = ["random_state", "unlabelled", "verbose"]
    assert list(model.get_params()) == ["clean", "heat", "n_components", "power", *shared]
    pipeline = make_pipeline(StandardScaler(), model).fit(X, Y)
    copy = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(copy.predict_proba(X), pipeline.predict_proba(X))


def test_it_is_searched_in_lanes(monkeypatch):
    sizes, train = [], methods.train_lanes
    monkeypatch.setattr(
        methods, "train_lanes", lambda *a, **k: sizes.append(len(a[1][0].lanes)) or train(*a, **k)
    )
    grid, y = {"heat": np.array([1e4, 1, 1e3])}, np.where(np.arange(60) % 10, -1, TRUTH)
    search = ssljax.SemiSupervisedSearchCV(ssljax.as_estimator(centroid_method), grid, cv=2)
    assert search.fit(X, y).best_params_ == {"heat": 1}
    assert sizes == [6]


def test_faults_are_named():
    with pytest.raises(TypeError, match=r"\['haet'\].*'heat', 'n_components', 'power'"):
        ssljax.as_estimator(centroid_method, haet=1)
    with pytest.raises(TypeError, match=r"lacks \['Config'"):
        ssljax.as_estimator(np)
    plain = dataclasses.make_dataclass("Config", ["n_classes"], frozen=True)
    with pytest.raises(TypeError, match="register_dataclass"):
        ssljax.as_estimator(SimpleNamespace(**vars(centroid_method) | {"Config": plain})).fit(X, Y)
    with pytest.raises(ValueError, match="alpha must be"):
        ssljax.as_estimator(ssljax.baselines.spreading, alpha=2).fit(X, Y)


def test_a_users_report_is_heeded():
    def train(key, prepared, y, config):
        model = centroid_method.train(key, prepared, y, config)
        return dataclasses.replace(model, report=ssljax.Report(7, True, y != -1, False))

    with pytest.warns(UserWarning, match="No label reached 58"):
        model = ssljax.as_estimator(SimpleNamespace(**vars(centroid_method) | {"train": train}))
        assert model.fit(X, Y).n_iter_ == 7


@pytest.mark.parametrize("name", ESTIMATORS)
def test_each_of_our_modules_can_be_adapted(name):
    model = ssljax.as_estimator(ESTIMATORS[name]._method).fit(X, Y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), TRUTH)


def test_a_users_method_draws_by_the_users_settings():
    def prepare(key, X):
        return centroid_method.prepare(key, X + jax.random.normal(key, X.shape))

    method = SimpleNamespace(**vars(centroid_method) | {"prepare": prepare})
    X, y, key = np.float32([[0], [1], [2], [3]]), np.array([0, -1, -1, 1]), jax.random.key(0)
    with jax.threefry_partitionable(False):
        found = ssljax.as_estimator(method).fit(X, y).model_
        expected = method.train(key, prepare(key, X), y, method.Config(2))
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-5)
