"""The host work that every estimator shares. A subclass names its method and its settings."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import jax
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ssljax.contract import Report, report_of
from ssljax.estimators import samples, trials
from ssljax.estimators.declaration import DECLARED, shared
from ssljax.estimators.sizes import Sizes, host_bytes, power_of_two
from ssljax.estimators.state import Stored
from ssljax.exceptions import UnreachedRowsWarning, warn
from ssljax.geometry.frame import fit_frame
from ssljax.geometry.transduction import TransductiveModel
from ssljax.geometry.voids import gaps, void
from ssljax.inputs.distinct import DistinctRows
from ssljax.inputs.features import (
    Encoded,
    apply_features,
    fit_features,
    read_features,
    warn_of_codes,
)
from ssljax.inputs.known import KnownRows
from ssljax.inputs.labels import read_labels, read_shares, split_labels
from ssljax.inputs.repeats import first_copies
from ssljax.inputs.seeds import key_of, seed_of
from ssljax.runtime.memory import require_memory
from ssljax.runtime.process import usual_jax
from ssljax.runtime.progress import doing, fit_bar
from ssljax.runtime.running import (
    Training,
    in_stages,
    run_prepare,
    run_train,
    run_whole,
    suits_host,
)
from ssljax.runtime.sharing import shareable
from ssljax.settings import declarations, setting
from ssljax.storage.fitting import whole_or_unfitted

_PREDICT_BLOCK = 4096
_OF_EACH_ROW = ("graph", "memberships", "counts")  # Settings, in the estimators of as_estimator.


def _within_void(X: np.ndarray, is_labelled: np.ndarray, metric: Any) -> np.ndarray:
    """[N]: False for the rows of a group that empty space parts from every label."""
    with in_stages():
        rows: Any = X
        points = fit_frame(rows, metric)[1]
        gap = gaps(points, points[is_labelled])
        return np.asarray(gap <= void(gap, is_labelled, 0.1 * X.shape[1] ** 0.5)) | is_labelled


@shared
class SemiSupervisedClassifier(Stored, ClassifierMixin, BaseEstimator):
    """Base of the estimators.

    A subclass names its method in ``@classifier`` and lists its own settings. It overrides
    ``_from_data`` if some of them depend on the data.
    """

    _method: ClassVar[Any]
    # For a method that crosses empty space, and so cannot tell that a far group is a guess.
    _looks_for_voids: ClassVar[bool] = False
    _standardises: ClassVar[bool] = False  # Whether the method gives each column its own scale.
    _squeezes_tails: ClassVar[bool] = False  # For a method that a long tail would blind.

    metric: str = DECLARED
    neighbor_search: str = DECLARED
    unlabelled: Any = setting(
        "auto",
        None,
        'The value in y that means "no label" beside None, NaN and blanks, or a list of them; None '
        'for no other. ``"auto"`` takes -1 among numbers without gaps, and -1, "?" or the like on '
        "most rows. Where such a value may as well be a class, it raises an error.",
    )
    verbose: bool = setting(False, None, "Show the stage of the fit and a running clock.")
    random_state: Any = setting(
        0,
        None,
        "Seeds every random choice: an integer, a ``RandomState``, or None for NumPy's global one.",
    )

    def _metric(self) -> str | None:
        """The metric that decides how rows are centred."""
        return self.metric

    def _from_data(self, sizes: Sizes) -> dict[str, Any]:
        """Values that replace those of settings, such as a None that means "from the data"."""
        return {}

    def _plan(self, X: np.ndarray, codes: np.ndarray) -> tuple[dict[str, Any], Any]:
        """All the options for ``prepare``, and the ``Config``, for these rows and labels."""
        values = {n: one.checked(n, getattr(self, n)) for n, one in self._declared.items()}
        sizes = Sizes.of(X, codes, getattr(self, "_model_row", None))
        shares = read_shares(values.get("class_shares"), sizes.n_classes)
        values |= {"max_labels": sizes.max_labels, "class_shares": shares} | self._from_data(sizes)
        options, fields = (
            {name: values[name] for name in declarations(owner) if name in values}
            for owner in (self._method.prepare, self._method.Config)
        )
        return options, self._method.Config(sizes.n_classes, **fields)

    def _sample(self, key: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        """The rows to learn from, if not all. Only a model that keeps no rows can do with some."""
        return None

    @shareable
    def _prepare(
        self, key: np.ndarray, X: np.ndarray, options: dict[str, Any], training: Training | None
    ) -> Any:
        """The label-free work. A subclass may add to it, or reuse it."""
        if not self._runs_in_stages(X.size):
            return run_prepare(self._method, key, X, options, training)
        needed = host_bytes(X.shape, options, training[1] if training else None)
        require_memory(needed, f"A fit of {X.shape[0]:,} x {X.shape[1]:,} values", on_host=True)
        with in_stages():
            return self._method.prepare(key, X, **options)

    def _train(self, key: np.ndarray, X: np.ndarray, prepared: Any, training: Training) -> Any:
        if not self._runs_in_stages(X.size):
            return run_train(self._method, key, prepared, *training)
        with in_stages():
            return self._method.train(key, prepared, *training)

    def _runs_in_stages(self, n_entries: int) -> bool:
        return suits_host(n_entries)

    def _for_lanes(self, prepared: Any, configs: list[Any]) -> Any:
        """A preparation whose rows are padded, if training with these ``configs`` allows it."""
        return prepared.padded() if hasattr(prepared, "padded") else prepared

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from all the rows, labelled or not.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (N, D)
            Finite numbers.
        y : array-like of shape (N,)
            Text or whole numbers. None, NaN, a blank or -1 is unlabelled; see ``unlabelled``.

        Returns
        -------
        self
        """
        return self._fit(X, y)

    def fit_predict(self, X: Any, y: Any, **given: Any) -> np.ndarray:
        """Learn from all the rows, and give their classes.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (N, D)
            Finite numbers.
        y : array-like of shape (N,)
            As for ``fit``.
        **given
            For ``fit``.

        Returns
        -------
        array of shape (N,)
            ``transduction_``.
        """
        return self.fit(X, y, **given).transduction_

    def _fit(self, X: Any, y: Any, **given: Any) -> Self:
        """``given`` holds the user's own arrays for ``prepare``, such as a graph."""
        self.__dict__.pop("model_", None)
        self.__dict__.pop("_known", None)
        bar = fit_bar(type(self).__name__, 3, verbose=bool(self.verbose))
        with whole_or_unfitted(self, "_input_map", "_model_row", "_known"), usual_jax():
            seed = seed_of(self.random_state)
            with bar as progress:
                with doing("reading X"):
                    distinct = self._read(X, seed, given)
                    classes, codes = read_labels(y, self.unlabelled)
                    check_consistent_length(distinct.place, codes)
                    distinct = distinct.with_every_class(codes)
                    X, self._model_row = distinct.rows, distinct.place
                    options, config = self._plan(X, labels := distinct.labels(codes))
                    key, options = key_of(seed), options | self._arrays(distinct)
                    sample = self._sample(key, labels)
                    rows, options = samples.of_rows(sample, X, options)
                    training = self._training(distinct, samples.cut(sample, labels), config)
                progress.update()
                with doing("label-free work"):
                    prepared = jax.block_until_ready(self._prepare(key, rows, options, training))
                progress.update()
                with doing("training"):
                    model = self._train(key, rows, prepared, training)
                    if sample is not None:
                        model = samples.for_all_rows(self._method, model, X, sample)
                    self._adopt(jax.block_until_ready(model), X, classes, labels)
                    self._answer_for_all(distinct, codes)
                progress.update()
        self._warn(report_of(model), n_spoilt=sum(codes[row] < 0 for row in distinct.spoilt))
        return self

    def _read(self, X: Any, seed: int, given: dict[str, Any]) -> DistinctRows:
        """The distinct rows to learn from, with far values squeezed. It sets ``_input_map``."""
        is_encoded, slips = isinstance(X, Encoded), X.slips if isinstance(X, Encoded) else None
        X, metric = read_features(self, X, reset=True), self._metric()
        self._input_map, rows = fit_features(
            X,
            metric,
            seed,
            names=getattr(self, "feature_names_in_", None),
            by_column=self._standardises,
            is_encoded=is_encoded,
            squeeze_tails=self._squeezes_tails,
        )
        if self._input_map.fences and self._input_map.components is None:
            slips = self._input_map.fences.slips(X)
        given = {name: value for name, value in given.items() if value is not None}
        own = {name for name in _OF_EACH_ROW if getattr(self, name, None) is not None}
        if "graph" in given.keys() | own:  # Equal rows of X may be different nodes.
            return DistinctRows.of(rows, np.arange(len(rows)), None, given, merge=False)
        first = first_copies(normalize(rows) if metric == "cosine" else rows)
        # A user's own arrays and methods count on every row.
        merge = not (given or own or metric is None)
        return DistinctRows.of(rows, first, slips, given, merge=merge)

    def _arrays(self, distinct: DistinctRows) -> dict[str, Any]:
        """For ``prepare``: the user's own arrays, and the rows' ``counts`` if it takes them."""
        counts = np.bincount(distinct.place, minlength=len(distinct.rows)).clip(min=1)
        if counts.min() == counts.max() or "counts" not in declarations(self._method.prepare):
            return distinct.given
        return distinct.given | {"counts": counts.astype(np.float32)}

    @staticmethod
    def _training(distinct: DistinctRows, labels: np.ndarray, config: Any) -> Training:
        """The labels and the ``Config``, in which given class shares count every copy."""
        shares: Any = getattr(config, "class_shares", None)
        if np.ndim(shares) == 1 and len(distinct.rows) != len(distinct.place):
            shares = distinct.shares(np.asarray(shares), labels)
            config = dataclasses.replace(config, class_shares=shares)
        return labels, config

    def _adopt(self, model: Any, X: np.ndarray, classes: np.ndarray, codes: np.ndarray) -> None:
        """Set the fitted attributes, for the model's own rows X, from a model that is sound."""
        probabilities, report = np.array(model.probabilities), report_of(model)
        if np.asarray(report.failed) or not np.isfinite(probabilities).all():
            raise FloatingPointError(
                f"{self!r} failed to give finite probabilities. Try settings nearer the defaults."
            )
        self.classes_ = classes
        self._keep_answers(probabilities, codes)
        self.reached_ = np.asarray(report.reached) | (codes >= 0)
        if self._looks_for_voids:
            self.reached_ &= _within_void(X, codes >= 0, self._metric())
        self.n_iter_ = int(report.steps)
        self.model_ = jax.device_put(model)

    def _keep_answers(self, probabilities: np.ndarray, codes: np.ndarray) -> None:
        probabilities[codes >= 0] = codes[codes >= 0, None] == np.arange(len(self.classes_))
        self.label_distributions_ = probabilities
        self.transduction_ = self.classes_[probabilities.argmax(axis=1)]

    def _answer_for_all(self, distinct: DistinctRows, codes: np.ndarray) -> None:
        """Carry the answers from the model's rows to the user's."""
        if distinct.group.max() + 1 == len(codes) and not distinct.slips:
            return
        voters = np.array(self.model_.probabilities)
        probabilities = distinct.answers(voters, codes)
        has_features = self._input_map.source == "features"
        if has_features and (is_known := distinct.has_labelled_copy(codes)).any():
            self._known = KnownRows.of(distinct.originals[is_known], probabilities[is_known])
        if isinstance(self.model_, TransductiveModel) or not has_features:  # New rows ask these.
            voters[distinct.place] = probabilities
            self.model_ = dataclasses.replace(self.model_, probabilities=jax.device_put(voters))
        self._keep_answers(probabilities, codes)
        self.reached_ = distinct.reached(self.reached_, codes)

    def _warn(self, report: Report, *, n_spoilt: int) -> None:
        if not np.asarray(report.converged):
            warn(
                f"{type(self).__name__} met an iteration limit before it converged (n_iter_ is "
                f"{self.n_iter_}). Raise max_iter or max_steps, or give the graph more neighbours.",
                ConvergenceWarning,
            )
        if np.sum(~self.reached_) > n_spoilt:  # Those have had their own warning.
            warn(
                f"No label reached {np.sum(~self.reached_)} of {len(self.reached_)} rows, so their "
                "classes are a guess. They are False in reached_; label one of them.",
                UnreachedRowsWarning,
            )

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of new rows, each on its own.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (M, D)
            With the columns of the training rows.

        Returns
        -------
        array of shape (M, G)
            In the order of ``classes_``.
        """
        return self._of_new_rows(self._method.predict_proba, X, self._known)

    def _of_new_rows(
        self, function: Callable, X: Any, known: KnownRows | None = None
    ) -> np.ndarray:
        """``function(model, rows)``, a block of the user's rows at a time, unless ``known``."""
        check_is_fitted(self)
        X = read_features(self, X, reset=False)
        warn_of_codes(X, self._input_map, getattr(self, "feature_names_in_", None))
        starts, blocks = range(0, X.shape[0], _PREDICT_BLOCK), []
        in_all = (len(self.reached_) + X.shape[0]) * len(self._input_map.offset)
        with usual_jax(), fit_bar(type(self).__name__, len(starts), verbose=False) as bar:
            for start in starts:
                rows = apply_features(self._input_map, X[start : start + _PREDICT_BLOCK])
                found = self._on_block(function, rows, in_all)
                blocks.append(known.answer(rows, found) if known else found)
                bar.update()
        return np.concatenate(blocks)

    def _on_block(self, function: Callable, rows: np.ndarray, n_entries: int) -> np.ndarray:
        if self._runs_in_stages(n_entries):
            with in_stages():
                return function(jax.tree.map(np.asarray, self.model_), rows)
        padded = np.pad(rows, ((0, max(64, power_of_two(len(rows))) - len(rows)), (0, 0)))
        found = run_whole("Predicting", function, self.model_, padded)
        return np.asarray(found)[: len(rows)]

    def predict(self, X: Any) -> np.ndarray:
        """The classes of new rows. For the training rows, see ``transduction_``.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (M, D)
            With the columns of the training rows.

        Returns
        -------
        array of shape (M,)
            The most probable of ``classes_``.
        """
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (M, D)
            The rows to classify.
        y : array-like of shape (M,)
            Their labels. Unlabelled rows are left out.
        sample_weight : array-like of shape (M,), default=None
            The weight of each row.

        Returns
        -------
        float
            From 0 to 1.
        """
        check_is_fitted(self)
        labelled, labels = split_labels(y, self.unlabelled, self.classes_)
        check_consistent_length(X, labelled, sample_weight)
        if not labelled.any():
            raise ValueError("y has no labels to score.")
        predicted = self.predict(X)[labelled]
        if (labels.dtype == object) != (predicted.dtype == object):
            raise ValueError(f"y mixes text and numbers with the classes {self.classes_.tolist()}.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(predicted == labels, weights=weights))

    @staticmethod
    def __ssljax_lanes__(
        candidates: Sequence[Any], X: Any, labels: tuple, shown: np.ndarray, advance: Callable
    ) -> list[trials.Outcome]:
        """Offers a search vmapped lanes in place of its loop. ``labels`` are classes and codes."""
        with usual_jax(), jax.set_mesh(None):  # The lanes spread over the devices by themselves.
            return trials.cross_validate(candidates, X, labels[1], shown, advance)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
