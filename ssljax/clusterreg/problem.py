"""ClusterReg's settings, its label-free work, and its model."""

import dataclasses
from typing import Any

from jax import Array

from ssljax import clustering
from ssljax.clustering.profiles import profiles
from ssljax.clusterreg.neighbors import Neighbors, rank_neighbors
from ssljax.clusterreg.networks import Network
from ssljax.contract import Report, pytree, static
from ssljax.definitions import configuration, preparation
from ssljax.geometry.frame import METRIC, Frame, fit_frame, in_metric
from ssljax.geometry.neighbors import COUNTS, NEIGHBOR_SEARCH
from ssljax.settings import COUNT, NON_NEGATIVE, POSITIVE, SIZE, Range, Size, setting, size, varied

SOURCE = """Soares, Chen and Yao, "Semisupervised Classification With Cluster Regularization",
IEEE Transactions on Neural Networks and Learning Systems, 2012."""
CLUSTERERS = ("kmeans", "gaussian_mixture", "gustafson_kessel", "spectral")
PRETRAINING = {"clusters": 10, "spread": 50}  # Iterations with the first pseudo-labels held.
DEFAULT_NEIGHBORS = 30
SETTLING_STEPS = 5
CLUSTERER = setting("spectral", CLUSTERERS, "What gives the memberships.", static=True)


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


@pytree
class Model:
    """A trained network, with ``probabilities`` [N, G] of the training rows and a ``report``."""

    probabilities: Array
    report: Report
    frame: Frame
    params: Any
    network: Network = static()


def _usual_clusters(sizes: Any) -> int | None:
    if not sizes.n_classes:
        return None
    if sizes.is_coarse:  # Further clusters among few distinct rows would be arbitrary.
        return min(2 * sizes.n_classes, max(sizes.n_classes, sizes.n_rows // 50))
    return 2 * sizes.n_classes


def _usual_neighbors(sizes: Any) -> int:
    """A table wider than a cluster would make every row learn from the other clusters."""
    given = 1 if sizes.memberships is None else sizes.memberships.shape[-1]
    return min(DEFAULT_NEIGHBORS, sizes.n_rows // max(sizes.n_clusters or 1, given))


@preparation(SOURCE)
def prepare(
    key: Array,
    X: Array,
    *,
    clusterer: str = CLUSTERER,
    n_clusters: Size = size(
        _usual_clusters,
        "K. None: twice the classes, or fewer for a coarse table of few distinct rows. ``prepare`` "
        "alone does not know the classes, and so needs K.",
    ),
    n_neighbors: Size = size(
        _usual_neighbors,
        "V, the rows that each unlabelled row learns from. A ``Config`` can ask for fewer. "
        f"None: {DEFAULT_NEIGHBORS}, or N / K if that is less.",
        of_others=True,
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
    converged: Any = True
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
    memberships = memberships.astype("float32")
    neighbors = rank_neighbors(key, profiles(memberships), n_neighbors, neighbor_search)
    return Prepared(frame, points, memberships, neighbors, converged)
