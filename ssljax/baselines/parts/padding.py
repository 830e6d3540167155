"""Training as one stage, on rows and classes that are padded to a rung and then cut off again."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from jax import Array

from ssljax.arrays import on_host, pad_to, stage, width_rung, xp


def padded_training(*, pads_classes: bool) -> Callable[[Callable], Callable]:
    """Make ``train(prepared, y, config)`` a stage.

    ``prepared.padded()`` adds unlabelled rows that are joined to nothing, and leaves out what the
    model only inherits. ``prepared.restored(model)`` puts that back. With ``pads_classes``, the
    method must give a class that has no label no probability.
    """

    def decorate(train: Callable) -> Callable:
        compiled = stage(train)

        @functools.wraps(train)
        def run(prepared: Any, y: Array, config: Any) -> Any:
            if not on_host():
                return _with_rows_checked(compiled(prepared, y, config))
            padded, n_classes = prepared.padded(), config.n_classes
            if pads_classes:
                config = _with_classes(config, width_rung(n_classes, 2, len(y)))
            model = compiled(padded, pad_to(y, len(padded.component), fill=-1), config)
            report = dataclasses.replace(model.report, reached=model.report.reached[: len(y)])
            probabilities = model.probabilities[: len(y), :n_classes]
            return prepared.restored(
                dataclasses.replace(model, probabilities=probabilities, report=report)
            )

        return run

    return decorate


def _with_rows_checked(model: Any) -> Any:
    if model.rows is None:  # A search's lanes, whose rows the estimator has checked.
        return model
    failed = model.report.failed | model.rows.frame.failed
    return dataclasses.replace(model, report=dataclasses.replace(model.report, failed=failed))


def _with_classes(config: Any, n_classes: int) -> Any:
    shares = getattr(config, "class_shares", None)
    changes = {} if shares is None else {"class_shares": pad_to(xp.asarray(shares), n_classes)}
    return dataclasses.replace(config, n_classes=n_classes, **changes)


def padded_components(component: Array, n_rows: int) -> Array:
    """Each padded row is a component of its own."""
    return xp.concatenate([component, xp.arange(len(component), n_rows)], dtype=xp.int32)
