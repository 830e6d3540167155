"""Row-wise work in blocks, so that memory stays linear, and over devices."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import PartitionSpec

ROWS = "rows"  # One fit spreads over the axis of this name in the mesh set by jax.set_mesh.
_BLOCK_ENTRIES = {"cpu": 2**21}  # A CPU wants blocks that fit its cache; an accelerator, few.


def take(x: Array, index: Array) -> Array:
    """``x[index]`` for valid row numbers. Wrapping negative ones would cost a kernel each time."""
    return x.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def pad_rows(x: Array, multiple: int) -> Array:
    """Repeat the last row until the number of rows is a multiple of ``multiple``."""
    spare = -len(x) % multiple
    return jnp.concatenate([x, jnp.broadcast_to(x[-1], (spare, *x.shape[1:]))]) if spare else x


def map_blocks(function: Callable[..., Any], *arrays: Array, row_cost: int) -> Any:
    """``function(*arrays)`` for a function that treats each row on its own, a block at a time.

    ``row_cost`` is the number of entries that the function holds for one row.
    """
    n_rows = len(arrays[0])
    most = max(64, _BLOCK_ENTRIES.get(jax.default_backend(), 2**26) // row_cost)
    n_blocks = -(-n_rows // most)
    if n_blocks <= 2:  # Not worth compiling a loop.
        return function(*arrays)
    blocks = [pad_rows(a, n_blocks).reshape(n_blocks, -1, *a.shape[1:]) for a in arrays]
    results = lax.map(lambda block: function(*block), blocks)
    return jax.tree.map(lambda r: r.reshape(-1, *r.shape[2:])[:n_rows], results)


def _n_devices() -> int:
    mesh = jax.sharding.get_abstract_mesh()
    if ROWS in mesh.explicit_axes:
        raise ValueError(
            f'The "{ROWS}" axis must leave sharding to the compiler: make the mesh with '
            f'jax.sharding.Mesh(jax.devices(), ("{ROWS}",)), not with jax.make_mesh.'
        )
    return mesh.shape.get(ROWS, 1)


def map_devices(function: Callable[..., Any], *arrays: Array, **whole: Any) -> Any:
    """As ``map_blocks``, with a block for each device along the mesh's ``"rows"`` axis.

    Every device gets all of the arrays in ``whole``, as keyword arguments.
    """
    if (n_devices := _n_devices()) == 1:
        return function(*arrays, **whole)
    results = jax.shard_map(
        lambda blocks, whole: function(*blocks, **whole),
        in_specs=(PartitionSpec(ROWS), PartitionSpec()),
        out_specs=PartitionSpec(ROWS),
        check_vma=False,
    )([pad_rows(a, n_devices) for a in arrays], whole)
    return jax.tree.map(lambda r: r[: len(arrays[0])], results)


def shard_rows(x: Array) -> Array:
    """Ask the compiler to spread the rows over the mesh's ``"rows"`` axis, if there is one."""
    return x if _n_devices() == 1 else lax.with_sharding_constraint(x, PartitionSpec(ROWS))
