"""Train many settings of one estimator on many label sets, sharing all the work that they can."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np
from jax import Array
from jax.tree_util import Partial
from sklearn.base import clone

from ssljax.arrays import pad_to, rung
from ssljax.contract import report_of, traced_fields
from ssljax.estimators import samples
from ssljax.estimators.sizes import power_of_two
from ssljax.inputs.seeds import key_of, seed_of
from ssljax.runtime.running import in_stages
from ssljax.search.grids import shared_preparations
from ssljax.search.lanes import Lane, train_lanes

Outcome = np.ndarray | Exception

# A setting that cannot work is one candidate's failure, not the search's.
_FAILURES = (ValueError, MemoryError)


def _at_rows(rows: Array | np.ndarray, model: Any) -> tuple[Array, Array]:
    return model.probabilities[rows], report_of(model).failed


def cross_validate(
    candidates: Sequence[Any], X: Any, codes: np.ndarray, shown: np.ndarray, advance: Callable
) -> list[Outcome]:
    """For each candidate, probabilities [folds, L, G] of the L labelled rows, or its error.

    Training sees only ``shown`` [folds, N]. A failed lane's probabilities are NaN.
    """
    groups: dict[str, dict[int, Any]] = {}
    for number, one in enumerate(candidates):
        shapes_input = one._metric(), one.random_state, getattr(one, "max_unlabelled", None)
        groups.setdefault(repr(shapes_input), {})[number] = one
    outcomes: dict[int, Outcome] = {}
    for group in groups.values():
        try:
            outcomes |= _on_one_input(group, X, codes, shown, advance)
        except _FAILURES as error:
            outcomes |= dict.fromkeys(group, error)
    return [outcomes[number] for number in range(len(candidates))]


def _on_one_input(
    candidates: dict[int, Any], X: Any, codes: np.ndarray, shown: np.ndarray, advance: Callable
) -> dict[int, Outcome]:
    first = clone(next(iter(candidates.values())))
    seed = seed_of(first.random_state)
    distinct = first._read(X, seed, {})
    if len(distinct.place) != len(codes):
        raise ValueError(f"X has {len(distinct.place)} rows, but y has {len(codes)}.")
    for y in (codes, *shown):
        distinct = distinct.with_every_class(y)
    X, first._model_row, labelled = distinct.rows, distinct.place, np.flatnonzero(codes >= 0)
    rows, label_sets = distinct.place[labelled], [distinct.labels(y) for y in shown]
    # Hiding a label can end a tie among copies, so a fold may label a row that all labels do not.
    every_label = np.max([distinct.labels(codes), *label_sets], axis=0)

    outcomes: dict[int, Outcome] = {}
    plans = {}
    for number, one in candidates.items():
        try:
            one = copy(one)
            one._model_row = distinct.place
            plans[number] = one._plan(X, every_label)
        except _FAILURES as error:
            outcomes[number] = error
    if not plans:
        return outcomes
    key = key_of(seed)
    # Copies whose labels tie leave their row unlabelled, but it is scored too.
    sample = first._sample(key, np.where(np.isin(np.arange(len(X)), rows), 0, -1))
    label_sets = [samples.cut(sample, y) for y in label_sets]
    rows = rows if sample is None else np.searchsorted(sample, rows)
    for options, places in shared_preparations(list(plans.values())):
        members = [list(plans)[place] for place in places]
        configs = [plans[number][1] for number in members]
        try:
            some, options = samples.of_rows(sample, X, options | first._arrays(distinct))
            prepared = first._prepare(key, some, options, None)
            trials = [first._training(distinct, y, one) for one in configs for y in label_sets]
            found = _train_all(first, key, some, prepared, trials, rows, advance)
        except _FAILURES as error:
            outcomes |= dict.fromkeys(members, error)
            continue
        answers = np.stack([np.where(failed, np.nan, p[: len(rows)]) for p, failed in found])
        answers = answers.reshape(len(members), len(shown), len(rows), -1)
        for fold, y in enumerate(shown):
            answers[:, fold] = distinct.voted(answers[:, fold], labelled, y)
        outcomes.update(zip(members, answers, strict=True))
    return outcomes


def _train_all(
    estimator: Any,
    key: np.ndarray,
    X: np.ndarray,
    prepared: Any,
    trials: list[tuple[np.ndarray, Any]],
    rows: np.ndarray,
    advance: Callable,
) -> list[tuple[Any, Any]]:
    """``_at_rows`` of a model for each pair of labels and config."""
    configs = [config for _, config in trials]
    if estimator._runs_in_stages(X.size):
        if not traced_fields(configs[0]):  # Lanes would share nothing worth a compilation.
            found = []
            for trial in trials:
                found.append(_at_rows(rows, estimator._train(key, X, prepared, trial)))
                advance(1)
            return found
        with in_stages():
            exact, prepared = prepared, estimator._for_lanes(prepared, configs)
            n_rows = len(X) if prepared is exact else rung(len(X))
            trials = [(pad_to(y, n_rows, fill=-1), config) for y, config in trials]
    measure = Partial(_at_rows, np.pad(rows, (0, max(64, power_of_two(len(rows))) - len(rows))))
    lanes = [Lane(key, *trial) for trial in trials]
    return train_lanes(estimator._method, prepared, lanes, measure, advance=advance)
