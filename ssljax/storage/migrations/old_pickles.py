"""All that pickles of format 1 need. They hold live objects, and so name private classes."""

import importlib
import sys
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

# Where each class is now. None: only its attributes are read.
_MOVED = {
    "estimators.diffusion.HarmonicClassifier": "HarmonicClassifier",
    "estimators.diffusion.PoissonLearningClassifier": "PoissonLearningClassifier",
    "estimators.diffusion.SpreadingClassifier": "SpreadingClassifier",
    "estimators.kernels.LapRLSClassifier": "LapRLSClassifier",
    "estimators.kernels.TSVMClassifier": "TSVMClassifier",
    "estimators.selection.SemiSupervisedSearchCV": "SemiSupervisedSearchCV",
    "estimators.features.Features": None,
    "auto.problem.Rows": "auto.problem.TrainingRows",
    "auto.views.Seen": "auto.views.Embedding",
    "baselines.kernels.KernelModel": "baselines.parts.kernels.KernelModel",
    "geometry.transduction.Rows": "geometry.transduction.PointCloud",
}
_PREFIXES = {"frame": "frame_", "views": "view_", "labelled": "labelled_"}
_RENAMED = {
    "weights": "expert_weights",
    "support": "assumption_support",
    "centers": "rbf_centers",
    "variance": "rbf_variance",
}
_FITTED = ("classes_", "n_features_in_", "feature_names_in_", "n_iter_")


def restore_old_names() -> None:
    """Let pickle find each moved class where it was."""
    for old, new in _MOVED.items():
        home, name = f"ssljax.{old}".rsplit(".", 1)
        found: Any = SimpleNamespace
        if new:
            module, attribute = f"ssljax.{new}".rsplit(".", 1)
            found = getattr(importlib.import_module(module), attribute)
        setattr(sys.modules.setdefault(home, ModuleType(home)), name, found)


def _tensors(node: Any, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in (node if isinstance(node, dict) else vars(node)).items():
        if hasattr(value, "shape"):
            yield _RENAMED.get(prefix + name, prefix + name), np.asarray(value)
        elif not isinstance(value, str | int):
            yield from _tensors(value, _PREFIXES.get(name, ""))


def state_of(attributes: dict[str, Any], method: str | None) -> dict[str, Any]:
    """The state that ``save`` would have written for an estimator with these attributes."""
    other = {name: value for name, value in attributes.items() if name != "_kept"}
    fitted = {name: other.pop(name) for name in _FITTED if name in other}
    state = {"format_version": 1, "settings": {}, "fitted": fitted, "other": other}
    if "best_estimator_" in other:
        return state | {"best": other.pop("best_estimator_")}
    model, features = other.pop("model_", None), other.pop("_features", None)
    if model is None:
        return state
    structure = {"method": method, "metric": features.metric}
    if network := getattr(model, "network", None):
        structure |= {"network": type(network).__name__.lower(), **vars(network)}
    tensors = dict(_tensors(model), input_offset=features.offset)
    tensors["label_distributions"] = other.pop("label_distributions_")
    tensors["rows_reached"] = other.pop("reached_")
    if features.components is not None:
        tensors["input_components"] = features.components
    return state | {"structure": structure, "tensors": tensors}
