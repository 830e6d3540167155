"""An estimator's own steps, for those who train with the pure functions."""

import copy
import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from ssljax.estimators import steps
from ssljax.estimators.base import SemiSupervisedClassifier
from ssljax.runtime.process import usual_jax


@dataclasses.dataclass(frozen=True)
class Problem:
    """What ``as_problem`` returns."""

    key: np.ndarray
    X: np.ndarray
    y: np.ndarray
    config: Any
    options: dict[str, Any]
    rows: np.ndarray
    classifier: Callable[[Any], Any]


def as_problem(estimator: Any, X: Any, y: Any, **given: Any) -> Problem:
    """The arguments that an estimator would give to its method's ``fit``.

    An estimator reads any labels, squeezes far values, merges copies, and may draw a sample. Pure
    functions cannot, since the data then decide the shapes. With these arguments they give the
    estimator's labels.

    Parameters
    ----------
    estimator : classifier
        One of the twelve, or one from :func:`as_estimator`. It is left as it is.
    X, y
        As for its ``fit``.
    **given
        For its ``fit``: a ``graph``, or ``memberships``.

    Returns
    -------
    problem
        Has ``key``, ``X``, ``y``, ``config`` and ``options``. ``rows`` (N,) gives the row of
        ``problem.X`` for each of yours, or -1 outside a sample. ``classifier(model)`` turns a model
        of the problem into a fitted estimator, which answers for your rows and classes.

    Examples
    --------
    >>> import ssljax
    >>> from ssljax.baselines import poisson
    >>> X, y = [[0], [0], [1], [8], [9], [9]], ["low", None, None, None, None, "high"]
    >>> p = ssljax.as_problem(ssljax.PoissonLearningClassifier(), X, y)
    >>> p.y.tolist(), p.rows.tolist()
    ([1, -1, -1, 0], [0, 0, 1, 2, 3, 3])
    >>> model = poisson.fit(p.key, p.X, p.y, p.config, **p.options)
    >>> p.classifier(model).transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    """
    if not isinstance(estimator, SemiSupervisedClassifier):
        raise TypeError(
            f"as_problem takes the classifier of one method, not {estimator!r}. For a table, take "
            "the features from TableClassifier.encode(X)."
        )
    inspect.signature(estimator.fit).bind(X, y, **given)
    estimator = clone(estimator)
    with usual_jax():
        data = steps.read(estimator, X, y, given)
        options, config = steps.resolve(estimator, data)
        X, options = estimator._arguments(data, options)
        y, config = data.training(data.codes, config)

    def classifier(model: Any) -> Any:
        if (shape := model.probabilities.shape) != (wanted := (len(y), len(data.classes))):
            raise ValueError(f"One model of this problem has probabilities {wanted}, not {shape}.")
        fitted = copy.copy(estimator)
        with usual_jax():
            fitted._publish(data, model)
        steps.warn_of_doubts(fitted, data)
        return fitted

    place = np.full(len(data.distinct.rows), -1)
    place[slice(None) if data.sample is None else data.sample] = np.arange(len(y))
    return Problem(data.key, X, y, config, options, place[data.distinct.place], classifier)
