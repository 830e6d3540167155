"""All that is known of earlier formats. docs/saving.md lists their differences."""

from typing import Any

from ssljax.storage.migrations import classifiers, tables


def _to_format_3(state: dict[str, Any]) -> dict[str, Any]:
    is_table = "kinds" in state["settings"] and "day_first" in state["settings"]
    return (tables if is_table else classifiers).to_format_3(state)


# From each format to the next.
STEPS = {1: classifiers.to_format_2, 2: _to_format_3}
