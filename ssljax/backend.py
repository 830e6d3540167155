"""Where programs run. docs/grids.md lists what the methods do differently on an accelerator."""

from typing import Any

import jax


def default_device() -> Any:
    """The device on which JAX would run a program now."""
    chosen = jax.default_device.value
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str | None) else chosen


def _platform() -> str:
    return default_device().platform


def on_accelerator() -> bool:
    """Whether to prefer a few large steps, in loops of known length, to the least arithmetic."""
    return _platform() != "cpu"
