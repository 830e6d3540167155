"""ClusterReg's settings, its label-free work, and what both trainers do first and last."""

import dataclasses
from typing import Any, NamedTuple

from jax import Array

from ssljax import clustering
from ssljax.arrays import pad_to, rung, xp
from ssljax.clusterreg.networks import Network
from ssljax.clusterreg.objective import Teachers, penalties, teachers
from ssljax.clusterreg.penalty import Neighbors, top_neighbors
from ssljax.clusterreg.starts import cluster_votes, initial_labels, reached_rows, spread_labels
from ssljax.contract import Report, bad_labels, pytree, static
from ssljax.geometry.frame import METRIC, Frame, fit_frame, in_metric
from ssljax.geometry.neighbors import COUNTS, NEIGHBOR_SEARCH
from ssljax.settings import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    SIZE,
    Range,
    configuration,
    preparation,
    setting,
    varied,
)

SOURCE = """Soares, Chen and Yao, "Semisupervised Classification With Cluster Regularization",
IEEE Transactions on Neural Networks and Learning Systems, 2012."""
CLUSTERERS = ("kmeans", "gaussian_mixture", "gustafson_kessel", "spectral")
PRETRAINING = {"clusters": 10, "spread": 50}  # Iterations with the first pseudo-labels held.
DEFAULT_NEIGHBORS = 30
SETTLING_STEPS = 5
_CLUSTERER = setting("spectral", CLUSTERERS, "What gives the memberships.", static=True)


@configuration(SOURCE)
class Config:
    """ClusterReg's settings.

    The paper's are ``init="clusters", weight_decay=0, hidden_units=10, max_iter=50``.

    Parameters
    ----------
    {n_classes}
    {settings}

    Examples
    --------
    >>> from ssljax import clusterreg
    >>> clusterreg.Config(3, lam=0.5).lam
    0.5
    """

    n_classes: int = static(kw_only=False)
    _: dataclasses.KW_ONLY
    lam: float = setting(
        0.2, NON_NEGATIVE, "The weight of an unlabelled row, against 1 for a labelled one."
    )
    kappa: float = setting(
        5.0,
        POSITIVE,
        "The steepness of the penalty (Eq. 2). Higher lets the boundary cut through a cluster.",
    )
    n_neighbors: int = setting(
        0,
        Range(0, integer=True),
        "V, the rows that each unlabelled row learns from: a prefix of the prepared table. 0 "
        "uses all of it.",
        in_estimator=setting(
            None,
            SIZE,
            f"V, the rows that each unlabelled row learns from. None: {DEFAULT_NEIGHBORS}, or "
            "N / K if that is less.",
        ),
    )
    weight_decay: float = setting(
        0.001,
        NON_NEGATIVE,
        "Adds ``weight_decay * sum(w^2) / (2 N)``, biases left out. About 1 suits noisy tables;"
        " thin, curved classes need nearly 0.",
    )
    max_iter: int = setting(
        20, COUNT, "Iterations after pretraining; with ``batch_size``, passes over the rows."
    )
    learning_rate: float = setting(0.03, POSITIVE, "Adam's.")
    init: str = setting(
        "spread",
        tuple(PRETRAINING),
        "The first pseudo-labels: the paper's Eq. 5, or ours, which also spread to clusters "
        "that hold no label.",
        static=True,
    )
    hidden_units: int = setting(32, COUNT, "Of the MLP or the RBF network.", static=True)
    network: str = setting(
        "mlp", ("mlp", "linear", "rbf"), "The classifier that is trained.", static=True
    )
    row_loss: str = setting(
        "cross_entropy",
        ("cross_entropy", "squared_error"),
        "The loss between a row's output and a label.",
        static=True,
    )
    optimizer: str = setting(
        "auto",
        ("auto", "lbfgs", "adam"),
        "``'auto'`` is Adam for minibatches, scaled conjugate gradient for the paper's network "
        "and loss, and else L-BFGS.",
        static=True,
    )
    batch_size: int | None = setting(
        None,
        SIZE,
        "Train by Adam on minibatches of this many rows. None: all rows at once.",
        static=True,
    )


@pytree
class Prepared:
    """The label-free work: ``memberships`` [N, K], and the table of ``neighbors``."""

    frame: Frame
    points: Array
    memberships: Array
    neighbors: Neighbors
    converged: Array

    def padded(self) -> "Prepared":
        """At a rung of rows. A row without memberships or similarities has no weight in Eq. 1."""
        n_rows, table = rung(len(self.points)), self.neighbors
        points, memberships, index, similarity = (
            pad_to(x, n_rows)
            for x in (self.points, self.memberships, table.index, table.similarity)
        )
        neighbors = Neighbors(index, similarity, table.extremes)
        return Prepared(self.frame, points, memberships, neighbors, self.converged)


@pytree
class Model:
    """A trained network, with ``probabilities`` [N, G] of the training rows and a ``report``."""

    probabilities: Array
    report: Report
    frame: Frame
    params: Any
    network: Network = static()


def default_neighbors(n_rows: int, n_clusters: int) -> int:
    """A table wider than a cluster would make every row learn from the other clusters."""
    return max(1, min(DEFAULT_NEIGHBORS, n_rows // n_clusters, n_rows - 1))


@preparation(SOURCE)
def prepare(
    key: Array,
    X: Array,
    *,
    clusterer: str = varied(
        _CLUSTERER,
        in_estimator=varied(
            _CLUSTERER,
            allowed=None,
            meaning=f"One of {CLUSTERERS}, or a scikit-learn clusterer, which keeps its own K.",
        ),
    ),
    n_clusters: int | None = setting(
        None,
        SIZE,
        "K. None: twice the classes, or fewer for a coarse table of few distinct rows. ``prepare`` "
        "alone does not know the classes, and so needs K.",
        static=True,
    ),
    n_neighbors: int | None = setting(
        None,
        SIZE,
        "The width of the table, and so the largest V that a ``Config`` can ask for. "
        f"None: {DEFAULT_NEIGHBORS}, or N / K if that is less.",
        static=True,
    ),
    memberships: Array | None = setting(
        None, None, "Your own soft partition (N, K), in place of the clusterer's."
    ),
    counts: Array | None = varied(COUNTS, meaning=f"For the spectral clusterer. {COUNTS.meaning}"),
    metric: str = METRIC,
    neighbor_search: str = NEIGHBOR_SEARCH,
) -> Prepared:
    """Cluster the rows, or take their ``memberships``, and rank each row's neighbours.

    Parameters
    ----------
    {key and X}
    {settings}

    {prepared}

    Examples
    --------
    {six rows}
    >>> from ssljax import clusterreg
    >>> prepared = clusterreg.prepare(key, X, clusterer="kmeans", n_clusters=2, n_neighbors=2)
    >>> clusterreg.train(key, prepared, y, clusterreg.Config(2)).probabilities.shape
    (6, 2)
    """
    frame, points = fit_frame(X, metric)
    converged = xp.array(True)
    if memberships is None:
        if clusterer not in CLUSTERERS:
            raise ValueError(f"clusterer must be one of {CLUSTERERS}, not {clusterer!r}.")
        if n_clusters is None:
            raise ValueError(
                "Give n_clusters (the paper advises twice the classes) or memberships."
            )
        of_graph = {"neighbor_search": neighbor_search, "counts": counts}
        options = of_graph if clusterer == "spectral" else {}
        found = getattr(clustering, clusterer)(key, in_metric(X, metric), n_clusters, **options)
        memberships, converged = found.memberships, found.converged
    elif memberships.ndim != 2 or len(memberships) != len(points):
        raise ValueError(f"memberships must be [{len(points)}, K], not {memberships.shape}.")
    memberships = xp.asarray(memberships, xp.float32)
    width = default_neighbors(*memberships.shape) if n_neighbors is None else n_neighbors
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
    n_neighbors = xp.where(config.n_neighbors == 0, width, config.n_neighbors)
    lam, kappa = xp.float32(config.lam), xp.float32(config.kappa)
    table = teachers(y, memberships, neighbors, lam, kappa, xp.float32(n_neighbors))
    penalty = penalties(neighbors, kappa, n_neighbors)
    if config.init == "clusters":
        labels = initial_labels(y, memberships, neighbors, n_classes=config.n_classes, kappa=kappa)
        solved = xp.array(True)
    else:
        votes = cluster_votes(y, memberships, neighbors, config.n_classes, kappa)
        labels, solved = spread_labels(y, votes, memberships, neighbors.index, penalty)
    report = Report(
        steps=xp.int32(config.max_iter),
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
    moved = xp.mean(xp.max(xp.abs(after - before), axis=1))
    report = dataclasses.replace(
        report,
        converged=report.converged & (report.steps >= SETTLING_STEPS) & (moved <= 0.05),
        failed=report.failed | prepared.frame.failed | ~xp.isfinite(xp.sum(after)),
    )
    return Model(after, report, prepared.frame, params, network=network)
