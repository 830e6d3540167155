"""What the baselines' estimators share: a user's own graph, and their own class shares."""

from typing import Any, ClassVar, Self

import numpy as np
from jax.experimental.sparse import BCOO
from scipy import sparse

from ssljax.baselines.graphs import N_NEIGHBORS
from ssljax.estimators.base import SemiSupervisedClassifier
from ssljax.estimators.settings import POSITIVE, SIZE, Range, Sizes

GRAPH_SETTINGS: dict[str, Range | tuple] = {"n_neighbors": SIZE, "edge_width": POSITIVE}


def read_graph(graph: Any) -> BCOO:
    """A dense or sparse matrix of weights as the same entries, whichever it was."""
    if isinstance(graph, BCOO):
        graph = graph.sum_duplicates()
        graph = sparse.coo_array((graph.data, tuple(graph.indices.T)), shape=graph.shape)
    try:
        weights = graph if sparse.issparse(graph) else np.asarray(graph, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError("graph must be a dense or sparse matrix of numbers.") from error
    if weights.ndim != 2 or weights.shape[0] != weights.shape[1]:
        raise ValueError(f"graph must have shape (rows, rows), but has shape {weights.shape}.")
    entries = sparse.coo_array(weights.astype(np.float64)).tocsr().tocoo()  # Sorted, and summed.
    if not np.isfinite(entries.data).all():
        raise ValueError("graph holds NaN or infinity. Write 0 where there is no edge.")
    if np.any(entries.data < 0):
        raise ValueError("graph holds negative weights. It takes similarities of 0 or more.")
    is_edge = (entries.data > 0) & (entries.row != entries.col)
    if not is_edge.any():
        raise ValueError("graph has no edges between different rows.")
    weight = entries.data[is_edge] / entries.data[is_edge].max()  # Into float32's range.
    ends = np.column_stack([entries.row, entries.col])[is_edge]
    arrays: Any = weight.astype(np.float32), ends.astype(np.int32)
    return BCOO(arrays, shape=entries.shape)


def read_shares(shares: Any, n_classes: int) -> np.ndarray | None:
    """``class_shares`` as [G] positive numbers that sum to 1, or None for "from the labels"."""
    if shares is None:
        return None
    try:
        is_uniform = isinstance(shares, str) and shares == "uniform"
        values = np.ones(n_classes) if is_uniform else np.asarray(shares, np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (n_classes,) or not np.all(np.isfinite(values) & (values > 0)):
        raise ValueError(
            f"class_shares must be None, 'uniform', or {n_classes} positive numbers in the order "
            f"of the sorted classes, not {shares!r}."
        )
    return (values / values.sum()).astype(np.float32)


class GraphClassifier(SemiSupervisedClassifier):
    """Base of the estimators that work on a graph."""

    _allowed: ClassVar[dict[str, Range | tuple]] = GRAPH_SETTINGS

    n_neighbors: int | None
    edge_width: float

    def fit(self, X: Any, y: Any, *, graph: Any = None) -> Self:
        """Learn from all rows of X [N, D]; in y [N], None, NaN, a blank or -1 is unlabelled.

        ``graph`` replaces the neighbour graph with your own non-negative weights W [N, N], dense
        or sparse. It is read as (W + W^T) / 2, without the diagonal.
        """
        self.__dict__.pop("model_", None)
        if graph is None:
            return self._fit(X, y)
        # Equal rows of X may be different nodes of the user's graph.
        return self._fit(X, y, pool_repeats=False, graph=read_graph(graph))

    def _graph_options(self, sizes: Sizes) -> dict[str, Any]:
        most = sizes.n_rows - 1
        k = sizes.fitting("n_neighbors", self.n_neighbors, default=N_NEIGHBORS, most=most)
        return {"n_neighbors": k, "edge_width": float(self.edge_width)}
