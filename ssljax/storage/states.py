"""The versioned state that both ``save`` and pickle write, and its migrations.

A state is a dict of plain values and NumPy arrays, and names no class of ours:

- ``format_version``;
- ``settings`` and ``fitted``: the estimator's parameters and small attributes;
- ``structure`` and ``tensors``: a fitted classifier's model, as docs/saving.md describes;
- ``best``: a search's refitted estimator;
- ``other``: what a user or a subclass added. Only a pickle keeps it.
"""

from typing import Any

import numpy as np

FORMAT_VERSION = 2
CLASSES: dict[str, Any] = {}
NAMES: dict[Any, str] = {}

State = dict[str, Any]


def register(name: str, cls: Any) -> Any:
    """Let files and pickles know ``cls`` as ``name``, wherever its code may move."""
    CLASSES[name], NAMES[cls] = cls, name
    return cls


def blank(name: str) -> Any:
    """An estimator that awaits its state. Pickles name this function, so it must never move."""
    if name not in CLASSES:
        raise ValueError(f"This ssljax has no estimator called {name!r}. Upgrade it.")
    return CLASSES[name].__new__(CLASSES[name])


def reduced(estimator: Any) -> tuple | None:
    """What pickle stores of a registered estimator; None for a user's subclass."""
    name = NAMES.get(type(estimator))
    return (blank, (name,), estimator.__getstate__()) if name else None


def _without_a_second_round(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1's AutoClassifier is today's with no weight on the views. NaN: it never knew."""
    n_columns, n_axes = tensors["view_axes"].shape
    is_labelled, unknown = tensors["is_labelled"], np.float32(np.nan)
    return tensors | {
        "slopes": np.zeros((2 * n_columns + 3 * n_axes, len(tensors["bias"])), np.float32),
        "error_interval": np.full(2, unknown),
        "label_trust": np.where(is_labelled, np.float32(1), np.float32(np.inf)),
        "novelty": np.full(len(is_labelled), unknown),
        "anchor_novelty": np.full(tensors["anchors"].shape[1], unknown),
        "novelty_reach": np.array(unknown),
    }


def _to_format_2(state: State) -> State:
    """Store two constants that format 1 left to the code, and the default's new arrays."""
    if "structure" not in state:
        return state
    structure = state["structure"]
    if structure["method"] in ("forces", "harmonic", "spreading", "poisson", "sgt"):
        structure = structure | {"n_voters": 5}
    if structure["method"] in ("laprls", "tsvm"):
        structure = structure | {"sharpness": 3.0}
    if structure["method"] == "auto":
        state = state | {"tensors": _without_a_second_round(state["tensors"])}
    return state | {"structure": structure}


def _completed(state: State) -> State:
    """An AutoClassifier that stores no ``relevance`` has no weight on that kernel."""
    tensors = state.get("tensors", {})
    if "expert_weights" not in tensors or "relevance" in tensors:
        return state
    zeros = {
        "relevance": np.zeros_like(tensors["view_mean"]),
        "coefficients": np.pad(tensors["coefficients"], ((0, 1), (0, 0), (0, 0))),
    }
    return state | {"tensors": tensors | zeros}


_MIGRATIONS = {1: _to_format_2}


def refuse_newer(version: int, what: object) -> None:
    """Raise if this release cannot know what that format means."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{what} has format {version}, newer than this release's {FORMAT_VERSION}. "
            "Upgrade ssljax to open it."
        )


def migrated(state: State) -> State:
    """A state of any earlier format, in today's."""
    refuse_newer(state["format_version"], "This model")
    for version in range(state["format_version"], FORMAT_VERSION):
        state = _MIGRATIONS[version](state) | {"format_version": version + 1}
    return _completed(state)
