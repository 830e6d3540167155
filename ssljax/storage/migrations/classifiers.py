"""The states of the classifiers, from each format to the next."""

from typing import Any

import numpy as np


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


def to_format_2(state: dict[str, Any]) -> dict[str, Any]:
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


def _with_relevance(state: dict[str, Any]) -> dict[str, Any]:
    """An AutoClassifier that stores no ``relevance`` has no weight on that kernel."""
    tensors = state.get("tensors", {})
    if "expert_weights" not in tensors or "relevance" in tensors:
        return state
    zeros = {
        "relevance": np.zeros_like(tensors["view_mean"]),
        "coefficients": np.pad(tensors["coefficients"], ((0, 1), (0, 0), (0, 0))),
    }
    return state | {"tensors": tensors | zeros}


def _with_fence_width(state: dict[str, Any]) -> dict[str, Any]:
    """Format 2 learned with the median in place of a wild cell, which is a width of 0."""
    tensors = state.get("tensors", {})
    if "fence_reach" not in tensors:
        return state
    return state | {"tensors": tensors | {"fence_width": np.zeros_like(tensors["fence_reach"])}}


def to_format_3(state: dict[str, Any]) -> dict[str, Any]:
    """Store the tensors that format 2 lacked, or could leave out."""
    return _with_fence_width(_with_relevance(state))
