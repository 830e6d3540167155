"""The estimator of ClusterReg."""

import dataclasses
from typing import Any, Self

import numpy as np

from ssljax import clusterreg
from ssljax.clusterreg.method import built_in_network, suits_scg
from ssljax.clusterreg.problem import CLUSTERERS, Model, default_neighbors
from ssljax.clusterreg.scg import blank_descent
from ssljax.estimators import layouts, samples
from ssljax.estimators.base import SemiSupervisedClassifier
from ssljax.estimators.declaration import DECLARED, classifier
from ssljax.estimators.sizes import Sizes, host_bytes
from ssljax.geometry.distances import unit_rows
from ssljax.inputs.memberships import foreign_memberships, read_memberships
from ssljax.runtime.running import Training, compile_ahead, in_stages
from ssljax.settings import SIZE, setting

_OUTPUT = {"output_weight": "output_weight", "output_bias": "output_bias"}
_SAVED_PARAMS = {
    "linear": _OUTPUT,
    "mlp": _OUTPUT | {"hidden_weight": "hidden_weight", "hidden_bias": "hidden_bias"},
    "rbf": _OUTPUT | {"centers": "rbf_centers", "variance": "rbf_variance"},
}


@classifier("clusterreg", clusterreg)
class ClusterRegClassifier(SemiSupervisedClassifier):
    """A small network, trained to give rows of one cluster one label.

    It suits classes that form clusters, even overlapping ones. The paper's own settings are
    ``init="clusters", weight_decay=0, hidden_units=10, max_iter=50``.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ssljax import ClusterRegClassifier
    >>> X = [[x] for x in (*range(40), *range(80, 120))]
    >>> y = ["low"] + [None] * 78 + ["high"]
    >>> ClusterRegClassifier().fit(X, y).predict([[35], [85]]).tolist()
    ['low', 'high']
    """

    clusterer: Any = DECLARED
    n_clusters: int | None = DECLARED
    n_neighbors: int | None = DECLARED
    kappa: float = DECLARED
    lam: float = DECLARED
    weight_decay: float = DECLARED
    init: str = DECLARED
    hidden_units: int = DECLARED
    max_iter: int = DECLARED
    network: str = DECLARED
    row_loss: str = DECLARED
    optimizer: str = DECLARED
    learning_rate: float = DECLARED
    batch_size: int | None = DECLARED
    max_unlabelled: int | None = setting(
        20_000,
        SIZE,
        "Learn from all the labelled rows and a random sample of so many others. The network then "
        "classifies every row. None: learn from all.",
    )

    def fit(self, X: Any, y: Any, *, memberships: Any = None) -> Self:
        """Learn from all the rows, labelled or not.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (N, D)
            Finite numbers.
        y : array-like of shape (N,)
            Text or whole numbers. None, NaN, a blank or -1 is unlabelled.
        memberships : dense or sparse matrix of shape (N, K), default=None
            Your own soft partition, in place of the clusterer's. Each row is scaled to sum to 1,
            and a row of zeros belongs to all clusters alike.

        Returns
        -------
        self
        """
        return self._fit(X, y, memberships=memberships)

    def _from_data(self, sizes: Sizes) -> dict[str, Any]:
        if self.clusterer not in CLUSTERERS and not hasattr(self.clusterer, "fit_predict"):
            raise ValueError(
                f"clusterer must be one of {CLUSTERERS} or a scikit-learn clusterer, "
                f"not {self.clusterer!r}."
            )
        n_rows, n_classes = sizes.n_rows, sizes.n_classes
        if self.max_unlabelled is not None:
            n_rows = min(n_rows, sizes.n_labels + int(self.max_unlabelled))
        usual = 2 * n_classes
        if sizes.is_coarse:  # Further clusters among few distinct rows would be arbitrary.
            usual = min(usual, max(n_classes, n_rows // 50))
        n_clusters = sizes.fitting("n_clusters", self.n_clusters, default=usual, most=n_rows)
        usual = default_neighbors(n_rows, n_clusters)
        width = sizes.fitting("n_neighbors", self.n_neighbors, default=usual, most=n_rows - 1)
        return {"n_clusters": n_clusters, "n_neighbors": width}

    def _sample(self, key: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        return samples.draw(key, labels, self.max_unlabelled)

    def _prepare(
        self, key: np.ndarray, X: np.ndarray, options: dict[str, Any], training: Training | None
    ) -> Any:
        options = dict(options)
        memberships = options.pop("memberships", None)
        if memberships is None and not isinstance(options["clusterer"], str):
            with in_stages():
                rows = np.asarray(unit_rows(X)) if options["metric"] == "cosine" else X
            memberships = foreign_memberships(options["clusterer"], rows, int(key[1]))
        if memberships is not None:
            del options["clusterer"], options["n_clusters"]
            options["memberships"] = read_memberships(memberships, len(X))
        if training and self._compiles_ahead(X, options, training[1]):
            with in_stages():
                compile_ahead(*blank_descent(key, X, options["n_neighbors"], training[1]))
        return super()._prepare(key, X, options, training)

    def _compiles_ahead(self, X: np.ndarray, options: dict[str, Any], config: Any) -> bool:
        """A large fit has no idle core, and may yet be refused for want of memory."""
        is_small = host_bytes(X.shape, options, config) < 2**26
        return is_small and suits_scg(config) and self._runs_in_stages(X.size)

    def _for_lanes(self, prepared: Any, configs: list[Any]) -> Any:
        # Minibatches and the RBF's centres would be drawn from the padded rows too.
        return prepared.padded() if all(map(suits_scg, configs)) else prepared

    @staticmethod
    def _structure(model: Any) -> layouts.Structure:
        return {
            "network": type(model.network).__name__.lower(),
            **dataclasses.asdict(model.network),
        }

    @staticmethod
    def _layout(structure: layouts.Structure) -> Any:
        name = structure["network"]
        network = built_in_network(name, structure.get("hidden_units", 0))
        frame = layouts.frame(structure)
        return layouts.model(Model, frame=frame, params=_SAVED_PARAMS[name], network=network)
