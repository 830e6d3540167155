"""What the graph methods' estimators share: a graph's settings, or the user's own graph."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ssljax.baselines.parts.graphs import edge_weights
from ssljax.estimators.base import SemiSupervisedClassifier
from ssljax.estimators.declaration import DECLARED, shared
from ssljax.estimators.steps import Data
from ssljax.geometry.frame import METRIC, METRICS
from ssljax.geometry.neighbors import Nearest, counted
from ssljax.geometry.transduction import VOTERS, interpolate, links_to
from ssljax.inputs.distances import first_at_no_distance, nearest_given, read_distances
from ssljax.inputs.distinct import DistinctRows
from ssljax.inputs.features import InputMap
from ssljax.inputs.graphs import as_graph, read_graph, stand_in_rows, warn_of_distances
from ssljax.runtime.stages import in_stages
from ssljax.settings import varied


@shared
class GraphClassifier(SemiSupervisedClassifier):
    """Base of the estimators that work on a graph."""

    n_neighbors: int | None = DECLARED
    edge_width: float = DECLARED
    metric: str = varied(
        METRIC,
        allowed=(*METRICS, "precomputed"),
        meaning=f'{METRIC.meaning} With ``"precomputed"``, X holds the distances to the training '
        "rows: all of them, or in a sparse matrix those to each row's neighbours.",
    )

    _counted: ClassVar[Any] = staticmethod(counted)  # The last step in weighing the method's edges.

    def fit(self, X: Any, y: Any, *, graph: Any = None) -> Self:
        """Learn from all the rows, labelled or not.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (N, D), or None
            Finite numbers. With a ``graph`` it may be None, and then there is no ``predict``.
        y : array-like of shape (N,)
            Text or whole numbers. None, NaN, a blank or -1 is unlabelled; see ``unlabelled``.
        graph : dense or sparse matrix of shape (N, N), default=None
            Your own non-negative weights W, in place of the neighbour graph. It is read as
            (W + W^T) / 2, without the diagonal.

        Returns
        -------
        self
        """
        return self._fit(X, y, graph=graph)

    def _read(self, X: Any, seed: int, given: dict[str, Any]) -> tuple[InputMap, DistinctRows]:
        graph = None if given.get("graph") is None else read_graph(given["graph"])
        if X is None and graph is not None:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            source, first = "nothing", np.arange(graph.shape[0])
        elif self.metric == "precomputed":
            X = read_distances(self, X, reset=True)
            source = "distances"
            first = first_at_no_distance(X) if graph is None else np.arange(X.shape[0])
        else:
            input_map, distinct = super()._read(X, seed, {} if graph is None else {"graph": graph})
            if graph is not None and graph.shape[0] == len(distinct.rows):
                warn_of_distances(graph, distinct.rows)
            return input_map, distinct
        input_map = InputMap("euclidean", np.zeros(0), source=source)
        given = {"distances": X} if graph is None else {"graph": graph}
        blank = np.zeros((len(first), 1), np.float32)
        return input_map, DistinctRows.of(blank, first, None, given, merge=True)

    def _arguments(self, data: Data, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if data.input_map.source == "features":
            return data.X, options
        options, wanted = options | {"metric": "euclidean"}, (len(data.X), len(data.X))
        if "distances" in options:
            options["graph"] = self._graph_of(
                options.pop("distances"), data.distinct.place, options
            )
        if (shape := options["graph"].shape) != wanted:
            raise ValueError(f"graph must have shape {wanted}, not {shape}.")
        return stand_in_rows(options["graph"], int(data.key[1])), options

    def _graph_of(self, distances: Any, place: np.ndarray, options: dict[str, Any]) -> Any:
        """The neighbour graph that ``prepare`` would build from rows at these distances."""
        index, distance = nearest_given(
            distances, options["n_neighbors"], place, among_themselves=True
        )
        is_edge = np.isfinite(distance)
        if not is_edge.any():
            raise ValueError("X holds no distances between different rows.")
        # A row with fewer neighbours takes its scale from its last one.
        distance = np.maximum.accumulate(np.where(is_edge, distance, 0), axis=1)
        neighbors: Any = index, (distance / (distance.max() or 1)).astype(np.float32)
        with in_stages():
            weight = np.where(is_edge, edge_weights(Nearest(*neighbors), options["edge_width"]), 0)
            return as_graph(index, self._counted(index, weight, options.get("counts")))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of new rows, each on its own.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (M, D)
            With the columns of the training rows; if ``"precomputed"``, the distances to them.

        Returns
        -------
        array of shape (M, G)
            In the order of ``classes_``.
        """
        check_is_fitted(self)
        if self._input_map.source == "features":
            return super().predict_proba(X)
        if self._input_map.source == "nothing":
            raise ValueError(
                "This model was fitted on a graph without X, so it cannot place new rows. The "
                "classes of the graph's nodes are in transduction_."
            )
        X, n_voters = read_distances(self, X, reset=False), getattr(self.model_, "n_voters", VOTERS)
        voters: Any = nearest_given(X, n_voters, self._model_row, among_themselves=False)
        if np.isinf(closest := voters[1][:, :1]).any():
            raise ValueError(f"Row {closest.argmax()} of X holds no distance to a training row.")
        known: Any = np.asarray(self.model_.probabilities)
        with in_stages():
            links = links_to(Nearest(voters[0], voters[1] / np.maximum(closest, 1e-200)))
            return np.asarray(interpolate(links, known), np.float32)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
