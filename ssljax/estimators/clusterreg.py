"""The estimator of ClusterReg."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from ssljax import clusterreg
from ssljax.clustering.centroids import distance_memberships
from ssljax.clusterreg.method import CHOICES
from ssljax.clusterreg.problem import CLUSTERERS, DEFAULT_NEIGHBORS, PRETRAINING
from ssljax.estimators.base import SemiSupervisedClassifier
from ssljax.estimators.settings import COUNT, NON_NEGATIVE, POSITIVE, SIZE, Range, Sizes
from ssljax.geometry.distances import unit_rows
from ssljax.search.programs import Training


def _checked(memberships: Any, n_rows: int) -> np.ndarray:
    """A user's memberships [N, K] as probabilities."""
    memberships = memberships.toarray() if sparse.issparse(memberships) else memberships
    memberships = np.asarray(memberships, np.float64)
    if memberships.ndim != 2 or len(memberships) != n_rows:
        raise ValueError(f"memberships must have shape [{n_rows}, K], not {memberships.shape}.")
    if not np.isfinite(memberships).all():
        raise ValueError("memberships holds NaN or infinity.")
    if (memberships < 0).any():
        raise ValueError("memberships holds negative values, and must hold probabilities.")
    total = memberships.sum(axis=1, keepdims=True)
    shares = np.full(memberships.shape, 1 / memberships.shape[1])
    return np.divide(memberships, total, out=shares, where=total > 0).astype(np.float32)


def _foreign_memberships(clusterer: Any, X: np.ndarray, seed: int) -> np.ndarray:
    """A scikit-learn clusterer's probabilities, else Eq. 10 on its distances, else its labels."""
    clusterer = clone(clusterer)
    if clusterer.get_params().get("random_state", 0) is None:
        clusterer.set_params(random_state=seed)
    if hasattr(clusterer, "predict_proba"):
        return clusterer.fit(X).predict_proba(X)
    if hasattr(clusterer, "transform"):
        return np.asarray(distance_memberships(np.asarray(clusterer.fit_transform(X))))
    labels = clusterer.fit_predict(X)
    return labels[:, None] == np.arange(max(labels.max() + 1, 1))  # Noise, -1, is in no cluster.


class ClusterRegClassifier(SemiSupervisedClassifier):
    """A small network, trained to give rows of one cluster one label.

    The method of Soares, Chen and Yao (2012). It suits classes that form clusters, even
    overlapping ones. The paper's own settings are ``init="clusters", weight_decay=0,
    hidden_units=10, max_iter=50``.

    Args:
        clusterer: "spectral", "kmeans", "gaussian_mixture", "gustafson_kessel", or a scikit-learn
            clusterer, which keeps its own number of clusters.
        n_clusters: K. None: twice the classes.
        n_neighbors: V, the rows that each unlabelled row learns from. None: 30.
        kappa: The steepness of the penalty. Higher lets the boundary cut through a cluster.
        lam: The weight of an unlabelled row, against 1 for a labelled one.
        weight_decay: About 1 suits noisy tables; thin, curved classes need nearly 0.
        init: The first pseudo-labels: "clusters" (the paper's Eq. 5), or "spread", which also
            reaches clusters that hold no label.
        hidden_units: Of the "mlp" or "rbf" network.
        max_iter: Iterations after pretraining; with ``batch_size``, passes over the rows.
        network: "mlp", "linear" or "rbf".
        row_loss: "cross_entropy" or "squared_error".
        optimizer: "lbfgs", "adam", or "auto": the paper's scaled conjugate gradient where it can.
        learning_rate: Adam's.
        batch_size: Train by Adam on minibatches of this many rows. None: all rows at once.
        metric: "euclidean" or "cosine".
        neighbor_search: "exact", "approximate", or "auto": exact up to 20,000 rows.
        verbose: Show progress.
        random_state: Seeds the clusterer, the order of ties, and the first weights.

    >>> X = [[x] for x in (*range(40), *range(80, 120))]
    >>> y = ["low"] + [None] * 78 + ["high"]
    >>> ClusterRegClassifier().fit(X, y).predict([[35], [85]]).tolist()
    ['low', 'high']
    """

    _method: ClassVar[Any] = clusterreg
    _allowed: ClassVar[dict[str, Range | tuple]] = {
        "n_clusters": SIZE,
        "n_neighbors": SIZE,
        "kappa": POSITIVE,
        "lam": NON_NEGATIVE,
        "weight_decay": NON_NEGATIVE,
        "init": tuple(PRETRAINING),
        "hidden_units": COUNT,
        "max_iter": COUNT,
        "learning_rate": POSITIVE,
        "batch_size": SIZE,
        **CHOICES,
    }

    def __init__(
        self,
        *,
        clusterer: Any = "spectral",
        n_clusters: int | None = None,
        n_neighbors: int | None = None,
        kappa: float = 5.0,
        lam: float = 0.2,
        weight_decay: float = 0.001,
        init: str = "spread",
        hidden_units: int = 32,
        max_iter: int = 20,
        network: str = "mlp",
        row_loss: str = "cross_entropy",
        optimizer: str = "auto",
        learning_rate: float = 0.03,
        batch_size: int | None = None,
        metric: str = "euclidean",
        neighbor_search: str = "auto",
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.clusterer = clusterer
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.kappa = kappa
        self.lam = lam
        self.weight_decay = weight_decay
        self.init = init
        self.hidden_units = hidden_units
        self.max_iter = max_iter
        self.network = network
        self.row_loss = row_loss
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.metric = metric
        self.neighbor_search = neighbor_search
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, memberships: Any = None) -> Self:
        """Learn from all rows of X [N, D]; in y [N], None, NaN, a blank or -1 is unlabelled.

        ``memberships`` [N, K], dense or sparse and not negative, replaces the clusterer. Each
        row is scaled to sum to 1, and a row of zeros belongs to all clusters alike.
        """
        return self._fit(X, y, memberships=memberships)

    def _settings(self, sizes: Sizes) -> tuple[dict[str, Any], clusterreg.Config]:
        if self.clusterer not in CLUSTERERS and not hasattr(self.clusterer, "fit_predict"):
            raise ValueError(
                f"clusterer must be one of {CLUSTERERS} or a scikit-learn clusterer, "
                f"not {self.clusterer!r}."
            )
        n_rows, n_classes = sizes.n_rows, sizes.n_classes
        n_clusters = sizes.fitting(
            "n_clusters", self.n_clusters, default=2 * n_classes, most=n_rows
        )
        # A table wider than a class would make every row learn from the other classes.
        usual = min(DEFAULT_NEIGHBORS, n_rows // n_clusters)
        width = sizes.fitting("n_neighbors", self.n_neighbors, default=usual, most=n_rows - 1)
        config = clusterreg.Config(
            n_classes,
            lam=self.lam,
            kappa=self.kappa,
            n_neighbors=width,
            weight_decay=self.weight_decay,
            max_iter=self.max_iter,
            learning_rate=self.learning_rate,
            init=self.init,
            hidden_units=int(self.hidden_units),
            network=self.network,
            row_loss=self.row_loss,
            optimizer=self.optimizer,
            batch_size=self.batch_size and int(self.batch_size),
        )
        return {"clusterer": self.clusterer, "n_clusters": n_clusters, "n_neighbors": width}, config

    def _prepare(
        self, key: np.ndarray, X: np.ndarray, options: dict[str, Any], training: Training | None
    ) -> Any:
        options = dict(options)
        memberships = options.pop("memberships", None)
        if memberships is None and not isinstance(options["clusterer"], str):
            rows = np.asarray(unit_rows(X)) if options["metric"] == "cosine" else X
            memberships = _foreign_memberships(options["clusterer"], rows, int(key[1]))
        if memberships is not None:
            del options["clusterer"], options["n_clusters"]
            options["memberships"] = _checked(memberships, len(X))
        return super()._prepare(key, X, options, training)
