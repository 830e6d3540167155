"""The classifier that needs no tuning."""

import hashlib
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ssljax import auto
from ssljax.auto.experts import ASSUMPTIONS
from ssljax.estimators.base import SemiSupervisedClassifier
from ssljax.estimators.settings import Range, Sizes, power_of_two
from ssljax.search.programs import Training


def _as_mask(exclude: Any, n_rows: int) -> np.ndarray:
    """Row numbers or a mask, as a mask."""
    rows = np.asarray(exclude if hasattr(exclude, "shape") else list(exclude))
    if rows.dtype == bool and rows.shape == (n_rows,):
        return rows
    if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows):
        raise ValueError(
            f"exclude must hold row numbers from 0 to {n_rows - 1}, or be a mask of {n_rows} rows."
        )
    return np.isin(np.arange(n_rows), rows)


class AutoClassifier(SemiSupervisedClassifier):
    """Supervised, cluster and manifold experts, weighed by how well they predict held-out labels.

    Args:
        warm_start: Keep the label-free work, and reuse it when ``fit`` gets the same X again.
            The labels may change freely, and may bring new classes.
        metric: ``"euclidean"``, or ``"cosine"`` to give each row unit length first.
        neighbor_search: ``"auto"``, ``"exact"`` or ``"approximate"``, for the graphs.
        verbose: Show progress.
        random_state: Seeds the clusters, and the sample of rows in a large fit.

    Attributes:
        assumption_: "cluster", "manifold" or "none": which experts have most of the vote.
        estimated_error_: The expected share of wrong answers among the unlabelled rows.

    >>> from sklearn.datasets import make_moons
    >>> X, truth = make_moons(200, noise=0.05, random_state=0)
    >>> y = np.where(np.arange(200) < 6, truth, -1)
    >>> model = AutoClassifier().fit(X, y)
    >>> model.score(X, truth), model.assumption_
    (1.0, 'manifold')
    """

    _method: ClassVar[Any] = auto
    _allowed: ClassVar[dict[str, Range | tuple]] = {"warm_start": (False, True)}

    def __init__(
        self,
        *,
        warm_start: bool = False,
        metric: str = "euclidean",
        neighbor_search: str = "auto",
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.warm_start = warm_start
        self.metric = metric
        self.neighbor_search = neighbor_search
        self.verbose = verbose
        self.random_state = random_state

    def _settings(self, sizes: Sizes) -> tuple[dict[str, Any], auto.Config]:
        # Below 32 labels a solve costs nothing, so one program serves them all.
        return {}, auto.Config(sizes.n_classes, max_labels=max(32, sizes.max_labels))

    def _prepare(
        self, key: np.ndarray, X: np.ndarray, options: dict[str, Any], training: Training | None
    ) -> Any:
        task, prepared = self.__dict__.pop("_kept", (None, None))
        if not self.warm_start:
            return super()._prepare(key, X, options, training)
        seed = self.random_state if isinstance(self.random_state, Integral) else None
        wanted = X.shape, hashlib.sha256(np.ascontiguousarray(X).data).digest(), options, seed
        if wanted != task:
            prepared = super()._prepare(key, X, options, training)
        self._kept = wanted, prepared
        return prepared

    @property
    def assumption_(self) -> str:
        """``"cluster"``, ``"manifold"`` or ``"none"``: whose experts have most of the vote."""
        check_is_fitted(self)
        return ASSUMPTIONS[np.argmax(np.asarray(self.model_.support))]

    @property
    def estimated_error_(self) -> float:
        """The share of unlabelled rows that the model expects to have wrong, from 0 to 1."""
        check_is_fitted(self)
        return float(self.model_.estimated_error)

    def suggest(self, n: int, *, exclude: Any = None) -> np.ndarray:
        """Row numbers [n] of distinct unlabelled training rows to label next, best first.

        ``exclude`` holds row numbers, or a mask, of rows not to suggest.
        """
        check_is_fitted(self)
        barred = np.asarray(self.model_.is_labelled)
        if exclude is not None:
            barred = barred | _as_mask(exclude, len(barred))
        free = int(np.sum(~barred))
        if n not in Range(0, free, integer=True):
            raise ValueError(
                f"n must be an integer from 0 to {free}, the number of rows that are neither "
                f"labelled nor excluded, not {n!r}."
            )
        size = min(max(16, power_of_two(n)), len(barred))
        return np.array(auto.suggest(self.model_, size, excluded=barred), np.intp)[:n]
