"""The states of ``TableClassifier``, which began with format 2."""

from typing import Any


def to_format_3(state: dict[str, Any]) -> dict[str, Any]:
    """Give it the setting that format 2 lacked."""
    return state | {"settings": {"unlabelled": "auto"} | state["settings"]}
