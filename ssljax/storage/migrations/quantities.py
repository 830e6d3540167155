"""What a ``TableClassifier`` learned of its numbers and dates, from each format to the next."""

from typing import Any


def to_format_3(state: dict[str, Any]) -> dict[str, Any]:
    """Format 2 learned with wild cells as gaps, and with scores clipped at 8."""
    if "fitted" not in state:
        return state
    learned = {
        name: one | {"valid": one["fences"], "fences": [], "slips": [], "bend": [8.0, 0.0]}
        if "fences" in one
        else one
        for name, one in state["fitted"]["learned"].items()
    }
    return state | {"fitted": state["fitted"] | {"learned": learned}}
