"""Eqs. 1-2 and Algorithm 1 as the paper writes them, for all pairs at once.

Read this first. ``dynamics.step`` is the tuned step that a fit runs, and is tested against it.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax


class System(NamedTuple):
    """The rows' ``positions`` [N, D], and their ``labels`` [N]: -1 while a row is free."""

    positions: Array
    labels: Array


def forces(system: System, alpha: float, beta: float) -> Array:
    """Eqs. 1-2, [N, D]: ``F_i = sum_j alpha exp(-beta |D_ij|^2) D_ij`` over the labelled rows j."""
    D = system.positions[None, :] - system.positions[:, None]
    strength = alpha * jnp.exp(-beta * jnp.sum(D**2, axis=2))
    return jnp.sum(strength[..., None] * D, axis=1, where=(system.labels >= 0)[None, :, None])


def move(system: System, alpha: float, beta: float) -> System:
    """Each free row moves by the force on it."""
    is_free = system.labels[:, None] < 0
    return system._replace(positions=system.positions + is_free * forces(system, alpha, beta))


def label(system: System, delta: float) -> System:
    """A free row within ``delta`` of a labelled one takes its label, and attracts from now on."""
    positions, labels = system
    distance = jnp.linalg.norm(positions[None, :] - positions[:, None], axis=2)
    distance = jnp.where((labels >= 0)[None], distance, jnp.inf)
    is_caught = (labels < 0) & (jnp.min(distance, axis=1) <= delta)
    return System(positions, jnp.where(is_caught, labels[jnp.argmin(distance, axis=1)], labels))


def algorithm_1(system: System, alpha: float, beta: float, delta: float, n_steps: int) -> System:
    """The system after each of ``n_steps`` steps. Once no row is free, a step changes nothing."""

    def step(system: System, _: None) -> tuple[System, System]:
        system = label(move(system, alpha, beta), delta)
        return system, system

    return lax.scan(step, system, length=n_steps)[1]
