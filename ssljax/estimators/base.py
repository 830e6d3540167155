"""The host work that every estimator shares. A subclass names its method and its settings."""

import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import jax
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ssljax.estimators.features import apply_features, fit_features, read_features
from ssljax.estimators.labels import encode_labels, split_labels
from ssljax.estimators.settings import Range, Sizes, check_settings, power_of_two
from ssljax.geometry.frame import METRICS
from ssljax.geometry.neighbors import SEARCHES
from ssljax.search.programs import Training, run_prepare, run_train
from ssljax.search.progress import progress_bar

_SHARED_SETTINGS = {"metric": METRICS, "neighbor_search": SEARCHES}
_PREDICT_BLOCK = 4096


def seed_of(random_state: Any) -> int:
    """An integer as it is, or a draw from a NumPy generator (None: the global one)."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    raise ValueError(
        "random_state must be an integer from 0 to 2**32 - 1, a RandomState or None, "
        f"not {random_state!r}."
    )


def key_of(seed: int) -> np.ndarray:
    """The data of ``jax.random.key(seed)``, made without compiling anything."""
    return np.array([0, seed], np.uint32)


def _pool_repeats(probabilities: np.ndarray, X: np.ndarray, hidden: np.ndarray) -> None:
    """Give identical unlabelled rows one answer: ties among neighbours can set them apart."""
    rows = X[hidden] + np.float32(0)  # -0.0 becomes 0.0.
    whole_rows = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    _, group, counts = np.unique(whole_rows, return_inverse=True, return_counts=True)
    if len(counts) < len(rows):
        totals = np.zeros((len(counts), probabilities.shape[1]))
        np.add.at(totals, group, probabilities[hidden])
        probabilities[hidden] = (totals / counts[:, None])[group]


class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator):
    """Base of the estimators.

    A subclass sets ``_method`` and ``_allowed``, stores its settings in ``__init__`` (among them
    ``metric``, ``neighbor_search``, ``verbose`` and ``random_state``), and writes ``_settings``.

    Attributes:
        classes_: [G], the classes as the user wrote them.
        transduction_: [N], the label of each training row. Given labels are kept.
        label_distributions_: [N, G], the probabilities of the training rows.
        reached_: [N], False for rows that no label reached.
        n_iter_: Iterations used.
        model_: The method's ``Model``. It takes rows after the estimator's own centring.
    """

    _method: ClassVar[Any]
    _allowed: ClassVar[dict[str, Range | tuple]] = {}

    metric: str
    neighbor_search: str
    verbose: bool
    random_state: Any

    def _settings(self, sizes: Sizes) -> tuple[dict[str, Any], Any]:
        """The method's own options for ``prepare``, and its ``Config``."""
        raise NotImplementedError

    def _plan(self, X: np.ndarray, codes: np.ndarray) -> tuple[dict[str, Any], Any]:
        """All the options for ``prepare``, and the ``Config``, for these rows and labels."""
        check_settings(self, _SHARED_SETTINGS | self._allowed)
        sizes = Sizes(len(X), X.shape[1], int(codes.max()) + 1, int(np.sum(codes >= 0)))
        options, config = self._settings(sizes)
        return {name: getattr(self, name) for name in _SHARED_SETTINGS} | options, config

    def _prepare(
        self, key: np.ndarray, X: np.ndarray, options: dict[str, Any], training: Training | None
    ) -> Any:
        """The label-free work. A subclass may add to it, or reuse it."""
        return run_prepare(self._method, key, X, options, training)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from all rows of X [N, D]; in y [N], None, NaN, a blank or -1 is unlabelled."""
        return self._fit(X, y)

    def _fit(self, X: Any, y: Any, *, pool_repeats: bool = True, **given: Any) -> Self:
        """``given`` holds the user's own arrays for ``prepare``, such as a graph."""
        self.__dict__.pop("model_", None)  # A failed refit must not leave two halves of two models.
        X = read_features(self, X, reset=True)
        classes, codes = encode_labels(y)
        check_consistent_length(X, codes)
        seed = seed_of(self.random_state)
        with progress_bar(type(self).__name__, 3, show=bool(self.verbose)) as bar:
            bar.set_postfix_str("reading X")
            self._features, X = fit_features(X, self.metric, seed)
            options, config = self._plan(X, codes)
            bar.update()
            bar.set_postfix_str("label-free work")
            prepared = self._prepare(key_of(seed), X, options | given, (codes, config))
            jax.block_until_ready(prepared)
            bar.update()
            bar.set_postfix_str("training")
            model = run_train(self._method, key_of(seed), prepared, codes, config)
            identity = X if pool_repeats else np.arange(len(X))[:, None]
            self._adopt(jax.block_until_ready(model), identity, classes, codes)
            bar.update()
        self._warn(model.report)
        return self

    def _adopt(self, model: Any, X: np.ndarray, classes: np.ndarray, codes: np.ndarray) -> None:
        """Set the fitted attributes from a model that is sound."""
        probabilities = np.array(model.probabilities)
        if np.asarray(model.report.failed) or not np.isfinite(probabilities).all():
            raise FloatingPointError(
                f"{self!r} failed to give finite probabilities. Try settings nearer the defaults."
            )
        _pool_repeats(probabilities, X, codes < 0)
        probabilities[codes >= 0] = codes[codes >= 0, None] == np.arange(len(classes))
        self.classes_ = classes
        self.label_distributions_ = probabilities
        self.transduction_ = classes[probabilities.argmax(axis=1)]
        self.reached_ = np.asarray(model.report.reached) | (codes >= 0)
        self.n_iter_ = int(model.report.steps)
        self.model_ = model

    def _warn(self, report: Any) -> None:
        if not np.asarray(report.converged):
            warnings.warn(
                f"{type(self).__name__} met an iteration limit before it converged (n_iter_ is "
                f"{self.n_iter_}). Raise max_iter or max_steps, or give the graph more neighbours.",
                ConvergenceWarning,
                stacklevel=4,
            )
        if not self.reached_.all():
            warnings.warn(
                f"No label reached {np.sum(~self.reached_)} of {len(self.reached_)} rows, so their "
                "classes are a guess. They are False in reached_; label one of them.",
                stacklevel=4,
            )

    def predict_proba(self, X: Any) -> np.ndarray:
        """[M, G] probabilities in the order of ``classes_``, each row on its own."""
        check_is_fitted(self)
        X = read_features(self, X, reset=False)
        blocks = []
        for start in range(0, X.shape[0], _PREDICT_BLOCK):
            rows = apply_features(self._features, X[start : start + _PREDICT_BLOCK])
            padded = np.pad(rows, ((0, max(64, power_of_two(len(rows))) - len(rows)), (0, 0)))
            blocks.append(np.asarray(self._method.predict_proba(self.model_, padded))[: len(rows)])
        return np.concatenate(blocks)

    def predict(self, X: Any) -> np.ndarray:
        """[M] classes of new rows. For the training rows, see ``transduction_``."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label in y."""
        labelled, labels = split_labels(y)
        check_consistent_length(X, labelled, sample_weight)
        if not labelled.any():
            raise ValueError("y has no labels to score.")
        predicted = self.predict(X)[labelled]
        if (labels.dtype == object) != (predicted.dtype == object):
            raise ValueError(f"y mixes text and numbers with the classes {self.classes_.tolist()}.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(predicted == labels, weights=weights))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
