"""ClusterReg's settings, its label-free work, and what both trainers do first and last."""

import dataclasses
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ssljax import clustering
from ssljax.clusterreg.networks import Network
from ssljax.clusterreg.objective import Teachers, penalties, teachers
from ssljax.clusterreg.penalty import Neighbors, top_neighbors
from ssljax.clusterreg.starts import cluster_votes, initial_labels, reached_rows, spread_labels
from ssljax.contract import Report, bad_labels, pytree, static
from ssljax.geometry.frame import Frame, fit_frame, in_metric

CLUSTERERS = ("kmeans", "gaussian_mixture", "gustafson_kessel", "spectral")
PRETRAINING = {"clusters": 10, "spread": 50}  # Iterations with the first pseudo-labels held.
DEFAULT_NEIGHBORS = 30
SETTLING_STEPS = 5


@pytree
class Config:
    """ClusterReg's settings.

    The paper's are ``init="clusters", weight_decay=0, hidden_units=10, max_iter=50``.

    Attributes:
        n_classes: G (static).
        lam: The weight of the cluster term.
        kappa: The steepness of the penalty (Eq. 2).
        n_neighbors: V, a prefix of the prepared table; 0 uses all of it.
        weight_decay: Adds ``weight_decay * sum(w^2) / (2 N)``, biases left out.
        max_iter: Iterations after pretraining; with ``batch_size``, passes over the rows.
        learning_rate: For ``optimizer="adam"``.
        init: The first pseudo-labels: "clusters" (Eq. 5) or "spread" (static).
        hidden_units: Of the "mlp" or "rbf" network (static).
        network: "mlp", "linear" or "rbf" (static).
        row_loss: "cross_entropy" or "squared_error" (static).
        optimizer: "lbfgs", "adam", or "auto": Adam for minibatches, scaled conjugate gradient
            for the paper's network and loss, and else L-BFGS (static).
        batch_size: Rows in a minibatch, or None for all (static).
    """

    n_classes: int = static(kw_only=False)
    _: dataclasses.KW_ONLY
    lam: float = 0.2
    kappa: float = 5.0
    n_neighbors: int = 0
    weight_decay: float = 0.001
    max_iter: int = 20
    learning_rate: float = 0.03
    init: str = static("spread")
    hidden_units: int = static(32)
    network: str = static("mlp")
    row_loss: str = static("cross_entropy")
    optimizer: str = static("auto")
    batch_size: int | None = static(None)


@pytree
class Prepared:
    """The label-free work: ``memberships`` [N, K], and the table of ``neighbors``."""

    frame: Frame
    points: Array
    memberships: Array
    neighbors: Neighbors
    converged: Array


@pytree
class Model:
    """A trained network, with ``probabilities`` [N, G] of the training rows and a ``report``."""

    probabilities: Array
    report: Report
    frame: Frame
    params: Any
    network: Network = static()


@partial(
    jax.jit, static_argnames=("clusterer", "n_clusters", "n_neighbors", "metric", "neighbor_search")
)
def prepare(
    key: Array,
    X: Array,
    *,
    clusterer: str = "spectral",
    n_clusters: int | None = None,
    n_neighbors: int | None = None,
    memberships: Array | None = None,
    metric: str = "euclidean",
    neighbor_search: str = "auto",
) -> Prepared:
    """Cluster the rows of X [N, D], or take ``memberships`` [N, K], and rank their neighbours.

    ``n_neighbors`` (default: 30, or N - 1) is the width of the table, and so the largest V that
    a ``Config`` can ask for.
    """
    frame, points = fit_frame(X, metric)
    converged = jnp.array(True)
    if memberships is None:
        if clusterer not in CLUSTERERS:
            raise ValueError(f"clusterer must be one of {CLUSTERERS}, not {clusterer!r}.")
        if n_clusters is None:
            raise ValueError(
                "Give n_clusters (the paper advises twice the classes) or memberships."
            )
        options = {"neighbor_search": neighbor_search} if clusterer == "spectral" else {}
        found = getattr(clustering, clusterer)(key, in_metric(X, metric), n_clusters, **options)
        memberships, converged = found.memberships, found.converged
    elif memberships.ndim != 2 or len(memberships) != len(points):
        raise ValueError(f"memberships must be [{len(points)}, K], not {memberships.shape}.")
    memberships = jnp.asarray(memberships, jnp.float32)
    width = min(DEFAULT_NEIGHBORS, len(points) - 1) if n_neighbors is None else n_neighbors
    neighbors = top_neighbors(memberships, width, key=key, neighbor_search=neighbor_search)
    return Prepared(frame, points, memberships, neighbors, converged)


class Start(NamedTuple):
    """Eq. 1's weights, the first pseudo-labels [N, G], and the report so far."""

    teachers: Teachers
    labels: Array
    report: Report


def start(prepared: Prepared, y: Array, config: Config) -> Start:
    """Everything that depends on the labels but not on the network."""
    if config.init not in PRETRAINING:
        raise ValueError(f"init must be one of {tuple(PRETRAINING)}, not {config.init!r}.")
    memberships, neighbors = prepared.memberships, prepared.neighbors
    width = neighbors.index.shape[1]
    n_neighbors = jnp.where(config.n_neighbors == 0, width, config.n_neighbors)
    lam, kappa = jnp.float32(config.lam), jnp.float32(config.kappa)
    table = teachers(y, memberships, neighbors, lam, kappa, jnp.float32(n_neighbors))
    penalty = penalties(neighbors, kappa, n_neighbors)
    if config.init == "clusters":
        labels = initial_labels(y, memberships, neighbors, n_classes=config.n_classes, kappa=kappa)
        solved = jnp.array(True)
    else:
        votes = cluster_votes(y, memberships, neighbors, config.n_classes, kappa)
        labels, solved = spread_labels(y, votes, memberships, neighbors.index, penalty)
    report = Report(
        steps=jnp.int32(config.max_iter),
        converged=prepared.converged & solved,
        reached=reached_rows(y, memberships, neighbors, penalty),
        failed=bad_labels(y, config.n_classes) | (n_neighbors < 1) | (n_neighbors > width),
    )
    return Start(table, labels, report)


def finish(
    prepared: Prepared, report: Report, network: Network, params: Any, after: Array, before: Array
) -> Model:
    """The model, from the probabilities [N, G] ``after`` the last iterations and ``before`` them.

    The targets move with the network, so no gradient need vanish. Training has converged if in
    the last ``SETTLING_STEPS`` iterations the probabilities moved by at most 0.05 on average.
    """
    moved = jnp.mean(jnp.max(jnp.abs(after - before), axis=1))
    report = dataclasses.replace(
        report,
        converged=report.converged & (report.steps >= SETTLING_STEPS) & (moved <= 0.05),
        failed=report.failed | ~jnp.isfinite(jnp.sum(after)),
    )
    return Model(after, report, prepared.frame, params, network=network)
