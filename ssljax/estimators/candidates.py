"""Train every candidate of a search on every fold, sharing all the work that they can."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax import Array
from jax.tree_util import Partial
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ssljax.estimators.base import SemiSupervisedClassifier, key_of, seed_of
from ssljax.estimators.features import fit_features, read_features
from ssljax.search.grids import shared_preparations
from ssljax.search.lanes import Lane, train_lanes

# A setting that cannot work is one candidate's failure, not the search's.
_FAILURES = (ValueError, MemoryError)


def last_step(estimator: Any) -> SemiSupervisedClassifier:
    """Our estimator, alone or at the end of a ``Pipeline``."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if not isinstance(last, SemiSupervisedClassifier):
        raise TypeError(
            "The search takes an ssljax classifier, or a Pipeline that ends in one, "
            f"not {type(last).__name__}."
        )
    return last


def transformed(estimator: Any, X: Any) -> Any:
    """Fit a ``Pipeline``'s transformers in place, on all rows and without y, and apply them."""
    if not isinstance(estimator, Pipeline) or len(estimator) == 1:
        return X
    head = estimator[:-1]
    X = head.fit_transform(X)
    estimator.steps = [*head.steps, estimator.steps[-1]]  # A caching Pipeline fits clones.
    return X


def _at_rows(rows: Array, model: Any) -> tuple[Array, Array]:
    return model.probabilities[rows], model.report.failed


class Candidates:
    """One estimator under many settings, on one X. Each distinct set of transformers fits once."""

    def __init__(self, estimator: Any, settings: Sequence[dict[str, Any]], X: Any) -> None:
        self.estimators = [clone(estimator).set_params(**clone(s, safe=False)) for s in settings]
        last = estimator.steps[-1][0] if isinstance(estimator, Pipeline) else None
        self._heads = [
            tuple((k, id(v)) for k, v in s.items() if last and k.split("__")[0] != last)
            for s in settings
        ]
        self._X = X
        self._fitted: dict[tuple, tuple[Any, Any]] = {}

    def _input(self, number: int) -> tuple[Any, Any]:
        """The estimator that holds this candidate's fitted transformers, and their output."""
        if (head := self._heads[number]) not in self._fitted:
            owner = self.estimators[number]
            self._fitted[head] = owner, transformed(owner, self._X)
        return self._fitted[head]

    def refit(self, number: int, y: Any) -> Any:
        """One candidate, fitted on all the labels."""
        owner, X = self._input(number)
        estimator = self.estimators[number]
        if isinstance(estimator, Pipeline):
            estimator.steps = [*owner.steps[:-1], estimator.steps[-1]]
        last_step(estimator).fit(X, y)
        return estimator

    def cross_validate(
        self, codes: np.ndarray, shown: np.ndarray, advance: Callable[[int], Any]
    ) -> list[np.ndarray | Exception]:
        """For each candidate, probabilities [folds, L, G] of the L labelled rows, or its error.

        Training sees only ``shown`` [folds, N]. A failed lane's probabilities are NaN.
        """
        groups: dict[tuple, list[int]] = {}
        for number, head in enumerate(self._heads):
            last = last_step(self.estimators[number])
            identity = head, type(last), last.metric, repr(last.random_state)
            groups.setdefault(identity, []).append(number)
        outcomes: dict[int, np.ndarray | Exception] = {}
        for numbers in groups.values():
            try:
                outcomes |= self._on_one_input(numbers, codes, shown, advance)
            except _FAILURES as error:
                outcomes |= dict.fromkeys(numbers, error)
        return [outcomes[number] for number in range(len(self.estimators))]

    def _on_one_input(
        self, numbers: list[int], codes: np.ndarray, shown: np.ndarray, advance: Callable
    ) -> dict[int, np.ndarray | Exception]:
        first = clone(last_step(self.estimators[numbers[0]]))
        seed = seed_of(first.random_state)
        X = read_features(first, self._input(numbers[0])[1], reset=True)
        X = fit_features(X, first.metric, seed)[1]
        if len(X) != len(codes):
            raise ValueError(f"X has {len(X)} rows, but y has {len(codes)}.")
        measure = Partial(_at_rows, np.flatnonzero(codes >= 0))

        outcomes: dict[int, np.ndarray | Exception] = {}
        plans = {}
        for number in numbers:
            try:
                plans[number] = last_step(self.estimators[number])._plan(X, codes)
            except _FAILURES as error:
                outcomes[number] = error
        for options, places in shared_preparations(list(plans.values())):
            members = [list(plans)[place] for place in places]
            lanes = [Lane(key_of(seed), y, plans[number][1]) for number in members for y in shown]
            try:
                prepared = first._prepare(key_of(seed), X, options, None)
                found = train_lanes(first._method, prepared, lanes, measure, advance=advance)
            except _FAILURES as error:
                outcomes |= dict.fromkeys(members, error)
                continue
            answers = np.stack([np.where(failed, np.nan, p) for p, failed in found])
            outcomes.update(zip(members, np.split(answers, len(members)), strict=True))
        return outcomes
