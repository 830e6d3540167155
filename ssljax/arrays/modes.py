"""Which of the two modes is running, and the decorators that cross between them."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import jax
import numpy as np

from ssljax.arrays import with_jax, with_numpy

T = TypeVar("T", bound=Callable)
Runner = Callable[..., Any]  # (function, *arrays, **static) -> what the compiled function gives

_runner: ContextVar[Runner | None] = ContextVar("runner", default=None)
# While a program that can be interrupted is traced: its flag [1], which is 0 until it should stop.
stop_flag: ContextVar[Any] = ContextVar("stop_flag", default=None)


def on_host() -> bool:
    """Whether ``xp`` is NumPy."""
    return _runner.get() is not None


@contextmanager
def staged_by(runner: Runner | None) -> Iterator[None]:
    """Run on the host, with stages compiled by ``runner``. None goes back to JAX."""
    token = _runner.set(runner)
    try:
        with np.errstate(all="ignore"):  # As in JAX, a branch that is not taken may overflow.
            yield
    finally:
        _runner.reset(token)


@functools.cache
def _member(name: str, is_on_host: bool) -> Any:
    ours, library = (with_numpy, np) if is_on_host else (with_jax, jax.numpy)
    return vars(ours).get(name) or getattr(library, name)


class _Namespace:
    def __getattribute__(self, name: str) -> Any:
        if name[0] == "_":
            return object.__getattribute__(self, name)
        return _member(name, _runner.get() is not None)


xp: Any = _Namespace()


def _either(function: Any, compiled: Any, on_the_host: Callable) -> Any:
    @functools.wraps(function)
    def either(*args: Any, **kwargs: Any) -> Any:
        if stop_flag.get() is not None:  # An inner jit would keep the flag's tracer in its cache.
            return function(*args, **kwargs)
        return (on_the_host if on_host() else compiled)(*args, **kwargs)

    for name in ("lower", "trace", "eval_shape", "clear_cache"):
        setattr(either, name, getattr(compiled, name))
    return either


def jit(function: T, **options: Any) -> T:
    """``jax.jit``, except on the host, where the function runs as it is."""
    return _either(function, jax.jit(function, **options), function)


def stage(function: T) -> T:
    """Compiled in both modes, so its body is plain JAX. Keyword-only arguments are static."""
    parameters = inspect.signature(function).parameters.values()
    static = [p.name for p in parameters if p.kind == p.KEYWORD_ONLY]

    def run(*args: Any, **kwargs: Any) -> Any:
        runner: Any = _runner.get()
        with staged_by(None):
            return jax.tree.map(np.asarray, runner(function, *args, **kwargs))

    return _either(function, jax.jit(function, static_argnames=static), run)
