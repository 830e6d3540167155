"""The compiled program for a function and some shapes: from memory, from disk, or made now."""

import functools
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jax.stages import Compiled, Lowered

from ssljax.arrays.backend import default_device
from ssljax.runtime import disk, identity, interrupts, progress
from ssljax.runtime.memory import bytes_needed

Program = tuple[Compiled, int]  # With the bytes that a run needs.

MOST_PROGRAMS = 128
_MAPS, _MAP_LIMIT = Path("/proc/self/maps"), Path("/proc/sys/vm/max_map_count")
_lock = threading.Lock()
_latest = threading.local()  # Of the program that this thread last asked JAX for.


@functools.lru_cache(MOST_PROGRAMS)
def _slot(key: tuple) -> SimpleNamespace:
    return SimpleNamespace(lock=threading.Lock(), program=None)


def forget() -> None:
    """Drop every program in memory, JAX's too."""
    _slot.cache_clear()
    jax.clear_caches()


def _count_maps() -> int:
    return _MAPS.read_bytes().count(b"\n")


def _make_room() -> None:
    """Each program takes up to thousands of memory maps. Past Linux's limit, a process crashes."""
    if _MAP_LIMIT.exists() and _count_maps() > 0.75 * int(_MAP_LIMIT.read_text()):
        forget()


def compile_now(lower: Callable[[], Lowered], title: str) -> Program:
    """Lower and compile, and say so on the progress bar."""
    with progress.doing(f"compiling {title.strip('_').replace('_', ' ')}"):
        compiled = lower().compile()
    return compiled, bytes_needed(compiled)


@functools.cache
def _link_lapack() -> None:
    """jaxlib finds LAPACK when it first lowers a call to it. A loaded program needs that too."""
    jax.jit(jax.numpy.linalg.cholesky).trace(np.eye(2, dtype=np.float32)).lower(
        lowering_platforms=("cpu",)
    )


def _load(content: bytes, device: Any) -> Program:
    if b"lapack" in content:
        _link_lapack()
    (code, in_tree, out_tree), needed = pickle.loads(content)
    return deserialize_and_load(code, in_tree, out_tree, device.client, [device]), needed


@functools.cache
def _watch_jaxs_cache() -> None:
    def listen(event: str, **_: Any) -> None:
        if event == "/jax/compilation_cache/cache_hits":
            _latest.was_loaded = True

    jax.monitoring.register_event_listener(listen)


def _from_disk_or_new(signature: tuple, make: Callable[[], Program], device: Any) -> Program:
    folder = disk.folder()
    name = folder and identity.entry_name(signature, device)
    if not folder or not name:
        return make()
    # Whatever goes wrong with an entry, compiling gives the same program.
    with suppress(Exception):
        if content := disk.read(folder, name):
            return _load(content, device)
    _watch_jaxs_cache()
    _latest.was_loaded = False
    compiled, needed = make()
    # A program that was itself loaded is serialised without its machine code, and fails when run.
    if not _latest.was_loaded:
        with suppress(Exception):
            disk.write(folder, name, pickle.dumps((serialize(compiled), needed)))
    return compiled, needed


def _shape_of(leaf: Any) -> tuple:
    if isinstance(leaf, int | float) and not isinstance(leaf, np.generic):
        return (type(leaf).__name__,)
    dtype = leaf.dtype if isinstance(leaf.dtype, np.dtype) else str(leaf.dtype)  # Or a key's.
    return leaf.shape, dtype, getattr(leaf, "weak_type", False)


def program(
    function: Callable, args: tuple, static: dict[str, Any], settings: str, *, stops: bool = False
) -> Program:
    """``function(*args, **static)`` compiled, under these ``identity.settings``.

    One that ``stops`` is for ``interrupts.run``. It must call no user's code that calls ours.
    """
    args = (interrupts.new_flag(), *args) if stops else args
    leaves, structure = jax.tree.flatten(args)
    fixed = tuple(sorted(static.items()))
    signature = function, fixed, structure, tuple(map(_shape_of, leaves)), settings, stops
    mesh, device = jax.sharding.get_abstract_mesh(), default_device()
    placed = [leaf.sharding for leaf in leaves if isinstance(leaf, jax.Array)]
    is_spread = not mesh.empty or any(sharding.device_set != {device} for sharding in placed)

    def make() -> Program:
        # A function of its own, so that JAX's caches let go of the program when ours does.
        bound = functools.partial(function, **static)
        once = functools.wraps(function)(
            interrupts.heeding(bound) if stops else lambda *args: bound(*args)
        )
        del once.__wrapped__
        return compile_now(lambda: jax.jit(once).lower(*args), function.__name__)

    with _lock:
        slot = _slot((signature, device, (mesh, *placed) if is_spread else None))
    with slot.lock:  # Threads that want one program wait for the first.
        if slot.program is None:
            _make_room()
            slot.program = make() if is_spread else _from_disk_or_new(signature, make, device)
        return slot.program
