"""Writes docs/reference: a page for each public module, and for each name in its ``__all__``."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# A module in the ``__all__`` of one of these is public too.
MODULES = (
    "ssljax",
    "ssljax.auto",
    "ssljax.baselines",
    "ssljax.clustering",
    "ssljax.clusterreg",
    "ssljax.datasets",
    "ssljax.evaluation",
    "ssljax.forces",
    "ssljax.graph",
    "ssljax.plot",
    "ssljax.search",
)


def public_names() -> dict[str, Any]:
    """Every public module, class and function, by its dotted name."""

    def walk(name: str, member: Any) -> Iterator[tuple[str, Any]]:
        yield name, member
        if inspect.ismodule(member):
            for child in member.__all__:
                yield from walk(f"{name}.{child}", getattr(member, child))

    return dict(pair for name in MODULES for pair in walk(name, importlib.import_module(name)))


def own_methods(cls: type) -> list[str]:
    """The public methods that ssljax defines. scikit-learn plants its routing ones among them."""
    names = {
        name for base in cls.__mro__ if base.__module__.startswith("ssljax") for name in vars(base)
    }
    names -= set(getattr(cls, "__dataclass_fields__", ()))  # A default may be a function.
    return sorted(
        name
        for name in names
        if callable(getattr(cls, name)) and not re.fullmatch(r"_.*|set_\w+_request", name)
    )


def _contents(members: dict[str, Any], *, prefix: str = "") -> list[str]:
    """A table of members with their first paragraphs, which autosummary would cut at "Eq."."""
    table, pages = [".. list-table::", ""], [".. toctree::", "   :hidden:", ""]
    for name, member in members.items():
        summary = " ".join((inspect.getdoc(member) or "").split("\n\n")[0].split())
        table += [f"   * - :py:obj:`{name} <{prefix}{name}>`", f"     - {summary}"]
        pages.append(f"   {name} <{prefix}{name}>")
    return [*table, "", *pages, ""]


def _page(name: str, member: Any) -> str:
    parent, _, short = name.rpartition(".")
    if inspect.ismodule(member):
        children = {child: getattr(member, child) for child in member.__all__}
        body = [f".. automodule:: {name}", "", *_contents(children, prefix=f"{name}.")]
    elif inspect.isclass(member):
        methods = [f"   .. automethod:: {method}" for method in own_methods(member)]
        body = [f".. currentmodule:: {parent}", "", f".. autoclass:: {short}", "", *methods]
    else:  # Also a jax.jit object, which is no function to Python.
        body = [f".. currentmodule:: {parent}", "", f".. autofunction:: {short}"]
    return "\n".join([name, "=" * len(name), "", *body, ""])


def _write_pages(app: Any) -> None:
    folder = Path(app.srcdir, "reference")
    folder.mkdir(exist_ok=True)
    public = public_names()
    pages = {f"{name}.rst": _page(name, member) for name, member in public.items()}
    modules = _contents({name: public[name] for name in MODULES})
    pages["index.rst"] = "\n".join(["Reference", "=========", "", *modules])
    for path in folder.iterdir():
        if path.name not in pages:
            path.unlink()
    # Always rewritten, so that Sphinx rereads docstrings that are put together at import.
    for name, text in pages.items():
        (folder / name).write_text(text, encoding="utf-8")


def setup(app: Any) -> dict[str, bool]:
    app.connect("builder-inited", _write_pages)
    return {"parallel_read_safe": True}
