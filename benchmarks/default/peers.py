"""The classifiers that AutoClassifier is compared with, each at its defaults."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC


class GraphLearning(BaseEstimator):
    """A learner of ``graphlearning.ssl``, for classes from 0. Its scores are not probabilities."""

    def __init__(self, learner: str, options: dict) -> None:
        self.learner, self.options = learner, options

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        import graphlearning

        # Exact neighbours, and a floor, since repeated rows would make its weights 0 / 0.
        distance, index = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X)
        graph = graphlearning.weightmatrix.knn(None, 10, knn_data=(index, distance + 1e-9))
        model = getattr(graphlearning.ssl, self.learner)(graph, **self.options)
        with warnings.catch_warnings(action="ignore"):
            self.transduction_ = model.fit_predict(np.flatnonzero(y >= 0), y[y >= 0])
        return self


GRAPHLEARNING = {
    "Laplace": GraphLearning("laplace", {}),
    # Its default solver fails on disconnected graphs.
    "Poisson": GraphLearning("poisson", {"solver": "gradient_descent"}),
}
SUPERVISED = {
    "logistic": LogisticRegression(max_iter=1000),
    "SVM": SVC(),
    "forest": RandomForestClassifier(random_state=0),
    "boosted trees": HistGradientBoostingClassifier(random_state=0),
}
PEERS = {
    "logistic regression": SUPERVISED["logistic"],
    "random forest": SUPERVISED["forest"],
    "self-training": SelfTrainingClassifier(LogisticRegression(max_iter=1000)),
    # On neighbours: the default Gaussian width underflows on most of these sets.
    "LabelSpreading": LabelSpreading("knn"),
} | GRAPHLEARNING
