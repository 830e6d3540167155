"""A user's method, outside the package: soft nearest class mean after a random projection."""

import dataclasses

import jax
import jax.numpy as jnp


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Config:
    n_classes: int = dataclasses.field(metadata={"static": True})
    power: int = dataclasses.field(default=2, metadata={"static": True})
    heat: float = 1.0


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Model:
    probabilities: jax.Array
    report: dict
    projection: jax.Array
    means: jax.Array


def prepare(key, X, *, n_components=2):
    projection = jax.random.normal(key, (X.shape[1], n_components))
    return projection, X @ projection


def train(key, prepared, y, config):
    projection, points = prepared
    labels = jax.nn.one_hot(y, config.n_classes)
    means = labels.T @ points / labels.sum(axis=0)[:, None] + 0.1 * jax.random.uniform(key)
    distance = jnp.sum(jnp.abs(points[:, None] - means[None]) ** config.power, axis=2)
    return Model(jax.nn.softmax(-distance / config.heat), {"steps": 1}, projection, means)


def predict_proba(model, X):
    offsets = (X @ model.projection)[:, None] - model.means[None]
    return jax.nn.softmax(-jnp.sum(offsets**2, axis=2))


def fit(key, X, y, config, **options):
    return train(key, prepare(key, X, **options), y, config)
