"""Run a method's functions: in stages from the host, or each as one program."""

import contextvars
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import jax
from jax import Array

from ssljax.arrays.backend import default_device, on_accelerator
from ssljax.arrays.modes import staged_by
from ssljax.arrays.threads import own_threads
from ssljax.contract import Method, canonical
from ssljax.runtime import identity, interrupts
from ssljax.runtime.memory import require_memory
from ssljax.runtime.programs import program

Training = tuple[Any, Any]  # The labels and the ``Config``.

_MOST_HOST_ENTRIES = 2**22  # Beyond, an accelerator soon makes up for compiling all of a fit.
_SURELY_FITS = 2**26


def suits_host(n_entries: int) -> bool:
    """Whether work on so many values is quicker in stages than as whole programs."""
    if not jax.sharding.get_abstract_mesh().empty:
        return False
    return not on_accelerator() or n_entries <= _MOST_HOST_ENTRIES


def _callers_settings() -> tuple[str, Callable]:
    """JAX keeps its settings by thread. These, and a context that takes them to another."""
    device, x64 = default_device(), jax.enable_x64.value

    @contextmanager
    def restored() -> Iterator[None]:
        with jax.default_device(device), jax.enable_x64(x64):
            yield

    return identity.settings(), restored


@contextmanager
def in_stages() -> Iterator[None]:
    """Within this, our methods take and give NumPy arrays, and compile only their stages."""
    settings, as_in_caller = _callers_settings()

    def run(function: Callable, *args: Any, **static: Any) -> Any:
        with as_in_caller():
            compiled, needed = program(function, args, static, settings, stops=True)
            if needed > _SURELY_FITS:
                require_memory(needed, "A stage of this fit")
            return interrupts.run(compiled, *args)

    with own_threads(), staged_by(run):
        yield


def compile_ahead(stage: Any, *args: Any) -> None:
    """Start on the program for a later ``stage(*args)``, since compiling uses about one core."""
    settings, as_in_caller = _callers_settings()

    def fetch() -> None:
        # The call itself will wait for this program, or meet the same error.
        with suppress(Exception), staged_by(None), as_in_caller():
            program(stage.__wrapped__, args, {}, settings, stops=True)

    threading.Thread(target=contextvars.copy_context().run, args=(fetch,)).start()


def run_whole(what: str, function: Callable, *args: Any, **static: Any) -> Any:
    """``function`` as one compiled program, if it fits in memory."""
    compiled, needed = program(function, args, static, identity.settings())
    require_memory(needed, what)
    return compiled(*args)


def is_static(option: Any) -> bool:
    """Sizes, names and functions shape the program; floats and arrays are its inputs."""
    if isinstance(option, tuple):
        return all(map(is_static, option))
    return option is None or isinstance(option, int | str) or callable(option)


# These take the functions and not their module, which stays the same object when it is reloaded.
def _prepare(key: Array, X: Array, inputs: dict, *, prepare: Callable, fixed: tuple) -> Any:
    return prepare(key, X, **dict(fixed), **inputs)


def _train(key: Array, prepared: Any, y: Array, config: Any, *, train: Callable) -> Any:
    return train(key, prepared, y, config)


def run_prepare(
    method: Method, key: Any, X: Any, options: Mapping[str, Any], training: Training | None = None
) -> Any:
    """``method.prepare`` as one program, unless it or the ``training`` to follow would not fit."""
    fixed = tuple(sorted((name, v) for name, v in options.items() if is_static(v)))
    args = key, X, {name: v for name, v in options.items() if not is_static(v)}
    settings = identity.settings()
    compiled, needed = program(
        _prepare, args, {"prepare": method.prepare, "fixed": fixed}, settings
    )
    # On a mesh, only running tells how the results are sharded.
    if training is not None and jax.sharding.get_abstract_mesh().empty:
        later = key, compiled.out_info, training[0], canonical(training[1])
        needed = max(needed, program(_train, later, {"train": method.train}, settings)[1])
    require_memory(needed, f"A fit of {X.shape[0]:,} x {X.shape[1]:,} values")
    return compiled(*args)


def run_train(method: Method, key: Any, prepared: Any, y: Any, config: Any) -> Any:
    """``method.train`` as one program."""
    what = f"Training on {len(y):,} rows"
    return run_whole(what, _train, key, prepared, y, canonical(config), train=method.train)
