"""The model of a transductive method, and the one rule by which it classifies new rows."""

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.contract import Report, pytree
from ssljax.geometry.frame import Frame, to_points
from ssljax.geometry.graph import Links
from ssljax.geometry.neighbors import nearest_to

_VOTERS = 5


@pytree
class Rows:
    """The training rows as ``points`` [N, D] in their ``frame``."""

    frame: Frame
    points: Array


@pytree
class TransductiveModel:
    """``probabilities`` [N, G] of the training ``rows``, and the ``report``."""

    probabilities: Array
    report: Report
    rows: Rows


def link(points: Array, anchors: Array) -> Links:
    """Rows as means of their nearest anchors, weighted 1 / distance^2: an anchor is its own."""
    voters = nearest_to(points, anchors, min(_VOTERS, len(anchors)))
    distance = jnp.maximum(voters.distance, 1e-12)
    weight = jnp.square(jnp.min(distance, axis=1, keepdims=True) / distance)
    return Links(voters.index, weight / jnp.sum(weight, axis=1, keepdims=True))


def interpolate(links: Links, values: Array) -> Array:
    """Values [M, C] at the anchors -> [N, C] at the linked rows."""
    return jnp.sum(links.weight[:, :, None] * values[links.index], axis=1)


@jax.jit
def predict_proba(model: TransductiveModel, X: Array) -> Array:
    """[M, G]: the mean of the probabilities of each row's five nearest training rows.

    The weights are 1 / distance^2, so a training row gets its own probabilities back.
    """
    links = link(to_points(model.rows.frame, X), model.rows.points)
    return interpolate(links, model.probabilities)
