"""Learn from a sample of the rows, and answer for all. A sample of None is every row."""

import dataclasses
from typing import Any

import jax
import numpy as np

from ssljax.geometry.blocks import map_blocks
from ssljax.geometry.frame import to_points
from ssljax.geometry.neighbors import nearest_to
from ssljax.inputs.memberships import read_memberships
from ssljax.runtime.running import in_stages


def draw(key: np.ndarray, labels: np.ndarray, most: int | None) -> np.ndarray | None:
    """In order: the labelled rows, and at ``most`` so many others."""
    free = np.flatnonzero(labels < 0)
    if most is None or len(free) <= most:
        return None
    chosen = np.random.default_rng(key).choice(free, most, replace=False)
    return np.union1d(chosen, np.flatnonzero(labels >= 0))


def cut(sample: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    """The sample's part of an array that has an entry for each row."""
    return values if sample is None else values[sample]


def of_rows(
    sample: np.ndarray | None, X: np.ndarray, options: dict[str, Any]
) -> tuple[np.ndarray, dict[str, Any]]:
    """The sample's part of X, and of the arrays among the ``options`` for ``prepare``."""
    if sample is None:
        return X, options
    options = dict(options)
    if options.get("memberships") is not None:
        options["memberships"] = read_memberships(options["memberships"], len(X))[sample]
    if options.get("counts") is not None:
        options["counts"] = options["counts"][sample]
    return X[sample], options


def for_all_rows(method: Any, model: Any, X: Any, sample: np.ndarray) -> Any:
    """The sample's model as one of all X. A row is reached if the nearest in the sample is."""
    model, reached = jax.tree.map(np.asarray, model), np.ones(len(X), bool)
    with in_stages():
        probabilities = map_blocks(lambda rows: method.predict_proba(model, rows), X, row_cost=64)
        if not model.report.reached.all():
            points = to_points(model.frame, X)
            reached = model.report.reached[nearest_to(points, points[sample], 1).index[:, 0]]
    report = dataclasses.replace(model.report, reached=reached)
    return dataclasses.replace(model, probabilities=probabilities, report=report)
