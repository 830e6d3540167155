"""Many trainings on one ``Prepared``, as vmapped chunks spread over the devices.

A lane is one training: a key, a label set and a ``Config``.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.tree_util import Partial

from ssljax.contract import Method, canonical
from ssljax.runtime import identity
from ssljax.runtime.programs import program

MEMORY_BUDGET = 2**31
_MOST_LANES = {"cpu": 48}  # More only overflow a CPU's cache; an accelerator wants many.


class Lane(NamedTuple):
    """The arguments of one ``train``; the key is its raw data."""

    key: np.ndarray
    y: np.ndarray
    config: Any


def key_data(key: Any) -> np.ndarray:
    """Typed or raw keys as plain integers, which NumPy can stack."""
    return np.asarray(jax.random.key_data(key))


def _train_lanes(
    prepared: Any, measure: Partial, lanes: Lane, *, train: Callable, mesh: Mesh
) -> Any:
    def on_device(prepared: Any, measure: Partial, lanes: Lane) -> Any:
        # Only what is measured leaves a lane, so no lane holds a copy of the training rows.
        def run(lane: Lane) -> Any:
            return measure(train(lane.key, prepared, lane.y, lane.config))

        return jax.vmap(run)(lanes)

    if mesh.size == 1:
        return on_device(prepared, measure, lanes)
    whole, split = PartitionSpec(), PartitionSpec("lanes")
    results = jax.shard_map(
        on_device, mesh=mesh, in_specs=(whole, whole, split), out_specs=split, check_vma=False
    )(prepared, measure, lanes)
    return jax.lax.with_sharding_constraint(results, NamedSharding(mesh, whole))


def _put(tree: Any, mesh: Mesh, *axes: str) -> Any:
    """Every host holds all the data, and hands its own devices their parts."""
    sharding = NamedSharding(mesh, PartitionSpec(*axes))
    if sharding.is_fully_addressable:
        return jax.device_put(tree, sharding)
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(np.shape(x), sharding, np.asarray(x).__getitem__),
        tree,
    )


def _stack(lanes: Sequence[Lane], size: int, mesh: Mesh) -> Lane:
    def column(*leaves: Any) -> np.ndarray:
        stacked = np.stack(leaves)
        return stacked.astype(jax.dtypes.canonicalize_dtype(stacked.dtype))

    return _put(jax.tree.map(column, *lanes, *[lanes[-1]] * (size - len(lanes))), mesh, "lanes")


def train_lanes(
    method: Method,
    prepared: Any,
    lanes: Sequence[Lane],
    measure: Callable[[Any], Any],
    *,
    devices: Sequence[Any] | None = None,
    memory_budget: int = MEMORY_BUDGET,
    advance: Callable[[int], Any] = int,
) -> list[Any]:
    """``measure(train(...))`` of each lane, as NumPy arrays. ``advance`` is told of progress."""
    mesh = Mesh(np.array(jax.devices() if devices is None else devices), ("lanes",))
    measure = measure if isinstance(measure, Partial) else Partial(measure)
    shared = _put((prepared, measure), mesh)
    lanes = [lane._replace(config=canonical(lane.config)) for lane in lanes]
    groups = defaultdict(list)  # The static fields are part of a tree's structure.
    for number, lane in enumerate(lanes):
        groups[jax.tree.structure(lane.config)].append(number)

    results, static = {}, {"train": method.train, "mesh": mesh}
    for numbers in groups.values():
        group = [lanes[number] for number in numbers]
        most = _MOST_LANES.get(mesh.devices.flat[0].platform, 1024)
        while True:
            # Chunks of one size share a program, and the evenest split pads the fewest lanes.
            n_chunks = -(-len(group) // (most * mesh.size))
            each = -(-len(group) // (n_chunks * mesh.size))
            size = each * mesh.size
            first = _stack(group[:size], size, mesh)
            compiled = program(_train_lanes, (*shared, first), static, identity.settings())
            if compiled.needed <= memory_budget or each == 1:
                break
            most = max(1, each * memory_budget // compiled.needed)

        for start in range(0, len(group), size):
            chunk = _stack(group[start : start + size], size, mesh) if start else first
            found = compiled.run(f"Training {each} lanes at once", *shared, chunk)
            found = jax.tree.map(lambda x: np.asarray(x.addressable_data(0)), found)
            for place, number in enumerate(numbers[start : start + size]):
                results[number] = jax.tree.map(lambda x, place=place: x[place], found)
            advance(len(numbers[start : start + size]))
    return [results[number] for number in range(len(lanes))]
