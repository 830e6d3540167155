"""ClusterReg on a sample of the unlabelled rows."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import ssljax
from ssljax import ClusterRegClassifier, SemiSupervisedSearchCV
from ssljax.estimators.samples import draw
from ssljax.exceptions import UnreachedRowsWarning

# Sorted by class, so that the first rows are no fair sample.
X, TRUTH = make_blobs(900, centers=[[0, 0], [10, 10]], shuffle=False, random_state=0)
Y = np.where(np.arange(900) % 75 == 0, TRUTH, -1)


def test_a_sample_has_every_label_and_is_seeded():
    key = np.array([0, 1], np.uint32)
    sample = draw(key, Y >= 0, 100)
    assert (np.sum(Y[sample] >= 0), np.sum(Y[sample] < 0)) == (12, 100)
    assert 0.35 < TRUTH[sample].mean() < 0.65
    np.testing.assert_array_equal(sample, draw(key, Y >= 0, 100))
    assert not np.array_equal(sample, draw(key + 1, Y >= 0, 100))
    assert draw(key, Y >= 0, 888) is None
    assert draw(key, Y >= 0, None) is None


def test_every_row_is_answered_and_saved(tmp_path):
    rows, y = np.vstack([X, X[:300]]), np.hstack([Y, np.full(300, -1)])
    ssljax.save(ClusterRegClassifier(max_unlabelled=200).fit(rows, y), tmp_path / "model")
    model = ssljax.load(tmp_path / "model")
    np.testing.assert_array_equal(model.transduction_, np.hstack([TRUTH, TRUTH[:300]]))
    np.testing.assert_allclose(
        model.label_distributions_[:900][Y < 0], model.predict_proba(X[Y < 0]), atol=1e-5
    )
    assert model.reached_.shape == (1200,)


@pytest.mark.parametrize("side", [0, 1])
def test_memberships_stay_with_their_rows(side):
    """Only they can tell the class of a third blob."""
    rows, y = np.vstack([X, X[:300] + np.array([10, 0])]), np.hstack([Y, np.full(300, -1)])
    cluster = np.hstack([TRUTH, np.full(300, side)])
    model = ClusterRegClassifier(max_unlabelled=200).fit(rows, y, memberships=np.eye(2)[cluster])
    assert np.mean(model.transduction_ == cluster) > 0.99


def test_rows_outside_the_sample_are_unreached_with_their_group():
    rows, y = np.vstack([X, X[:300] + np.array([20, -20])]), np.hstack([Y, np.full(300, -1)])
    with pytest.warns(UnreachedRowsWarning, match="300 of 1200"):
        model = ClusterRegClassifier(max_unlabelled=200, n_clusters=3).fit(rows, y)
    np.testing.assert_array_equal(model.reached_, np.arange(1200) < 900)


def test_a_search_scores_the_hidden_labels_of_a_sample():
    grid = {"max_unlabelled": [100, 200]}
    searched = SemiSupervisedSearchCV(ClusterRegClassifier(), grid, cv=2).fit(X, Y)
    np.testing.assert_array_equal(searched.cv_results_["mean_test_score"], 1)
    np.testing.assert_array_equal(searched.transduction_, TRUTH)
