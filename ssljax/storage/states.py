"""The versioned state that both ``save`` and pickle write.

A state is a dict of plain values and NumPy arrays, and names no class of ours:

- ``format_version``;
- ``settings`` and ``fitted``: the estimator's parameters and small attributes;
- ``structure`` and ``tensors``: a fitted classifier's model, as docs/saving.md describes;
- ``best``: a search's refitted estimator;
- ``other``: what a user or a subclass added. Only a pickle keeps it.
"""

from typing import Any

from ssljax.storage.migrations import STEPS

FORMAT_VERSION = 3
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
        state = STEPS[version](state) | {"format_version": version + 1}
    return state
