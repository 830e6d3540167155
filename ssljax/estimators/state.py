"""A classifier to its versioned state and back, for ``save`` and for pickle alike."""

import dataclasses
from typing import Any, ClassVar, SupportsIndex

import jax
import numpy as np

from ssljax.estimators import layouts
from ssljax.inputs.features import InputMap
from ssljax.inputs.known import KnownRows
from ssljax.inputs.wild import Fences
from ssljax.runtime.process import claim_process
from ssljax.settings import Setting
from ssljax.storage import states
from ssljax.storage.migrations.old_pickles import state_of_old_pickle

_FITTED = ("classes_", "n_features_in_", "feature_names_in_", "n_iter_")


def _tensors_of(fences: Fences | None, prefix: str) -> dict[str, np.ndarray]:
    return {prefix + name: part for name, part in fences._asdict().items()} if fences else {}


def _fences_in(tensors: dict[str, np.ndarray], prefix: str) -> Fences | None:
    if prefix + "center" not in tensors:
        return None
    return Fences(*(tensors[prefix + name] for name in Fences._fields))


class Stored:
    """What a classifier needs to be saved. One with a model of its own overrides ``_layout``."""

    _declared: ClassVar[dict[str, Setting]]
    _model_row: np.ndarray  # [N]: the row of ``model_`` for each of the user's. Copies share one.
    _known: KnownRows | None = None

    @staticmethod
    def _layout(structure: layouts.Structure) -> Any:
        """The model with a name in the place of each array; None for a user's own model."""
        return layouts.transductive(structure)

    @staticmethod
    def _structure(model: Any) -> layouts.Structure:
        """The plain values that ``_layout`` needs: the model's static fields."""
        fields = [f.name for f in dataclasses.fields(model) if f.metadata.get("static")]
        return {name: getattr(model, name) for name in fields}

    def __getstate__(self) -> states.State:
        other = {name: value for name, value in vars(self).items() if name != "_kept"}
        state: states.State = {"format_version": states.FORMAT_VERSION, "other": other}
        for part, names in (("settings", self._declared), ("fitted", _FITTED)):
            state[part] = {name: other.pop(name) for name in names if name in other}
        input_map, model_row = other.pop("_input_map", None), other.pop("_model_row", None)
        known = other.pop("_known", None)
        if "model_" not in other:
            return state
        del other["transduction_"]
        structure = {"metric": input_map.metric, "input": input_map.source}
        structure["input_spread"] = input_map.spread if input_map.spread < np.inf else None
        structure |= self._structure(other["model_"])
        tensors = {
            "label_distributions": other.pop("label_distributions_"),
            "rows_reached": other.pop("reached_"),
            "input_offset": input_map.offset,
        }
        if input_map.components is not None:
            tensors["input_components"] = input_map.components
        tensors |= _tensors_of(input_map.fences, "fence_") | _tensors_of(input_map.tails, "tail_")
        if known:
            tensors["known_rows"], tensors["known_probabilities"] = known
        if np.any(model_row != np.arange(len(model_row))):
            tensors["model_row"] = model_row
        if (layout := self._layout(structure)) is not None:
            jax.tree.map(tensors.__setitem__, layout, jax.tree.map(np.asarray, other.pop("model_")))
        return state | {"structure": structure, "tensors": tensors}

    def __setstate__(self, state: states.State) -> None:
        if "format_version" not in state:
            method = next(states.NAMES[cls] for cls in type(self).__mro__ if cls in states.NAMES)
            state = state_of_old_pickle(state, method)
        state = states.migrated(state)
        defaults = {name: one.default for name, one in self._declared.items()}
        vars(self).update(defaults | state["settings"] | state["fitted"] | state["other"])
        if "structure" not in state:
            return
        structure, tensors = state["structure"], state["tensors"]
        if (layout := self._layout(structure)) is not None:
            claim_process()
            self.model_ = jax.device_put(jax.tree.map(tensors.__getitem__, layout))
        offset, components = tensors["input_offset"], tensors.get("input_components")
        fences, tails = _fences_in(tensors, "fence_"), _fences_in(tensors, "tail_")
        spread, source = structure.get("input_spread") or np.inf, structure.get("input", "features")
        self._input_map = InputMap(
            structure["metric"], offset, components, fences, spread, source, tails
        )
        self._model_row = tensors.get("model_row", np.arange(len(tensors["rows_reached"])))
        if "known_rows" in tensors:
            self._known = KnownRows(tensors["known_rows"], tensors["known_probabilities"])
        self.label_distributions_ = tensors["label_distributions"]
        self.transduction_ = state["fitted"]["classes_"][self.label_distributions_.argmax(axis=1)]
        self.reached_ = tensors["rows_reached"]

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return states.reduced(self) or super().__reduce_ex__(protocol)
