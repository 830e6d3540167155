"""What both trainers do first and last.

Like ``prepare``, this is only arithmetic and calls of ``geometry``. So it runs on any arrays, and
an estimator need compile only the loop in between.
"""

import dataclasses
import math
from typing import Any, NamedTuple

from jax import Array

from ssljax.clusterreg.networks import MLP, Network, Params
from ssljax.clusterreg.objective import Terms, loss_terms, penalties
from ssljax.clusterreg.problem import SETTLING_STEPS, Config, Model, Prepared
from ssljax.clusterreg.starts import cluster_votes, reached_rows, spread_votes
from ssljax.contract import Report, bad_labels, one_hot
from ssljax.settings import declarations


class Start(NamedTuple):
    """Eq. 1's terms, the first pseudo-labels [N, G], and the MLP's first weights."""

    terms: Terms
    labels: Array
    hidden_layer: Params


class End(NamedTuple):
    """The network's ``params``, its probabilities [N, G] now and some steps before, and a fault."""

    params: Any
    after: Array
    before: Array
    overflowed: Any = False


def start(key: Array, prepared: Prepared, y: Array, config: Config) -> tuple[Start, Report]:
    """Everything that depends on the labels but not on the training, and the report so far."""
    memberships, neighbors, kappa = prepared.memberships, prepared.neighbors, config.kappa
    width = neighbors.index.shape[1]
    V = config.n_neighbors + (config.n_neighbors == 0) * width
    penalty = penalties(neighbors, kappa, V)
    terms = loss_terms(y, memberships, neighbors.index, penalty, config.lam, V)
    votes = cluster_votes(y, memberships, neighbors, config.n_classes, kappa)
    if declarations(Config)["init"].checked("init", config.init) == "clusters":
        mass, converged = math.e ** (votes - votes.max(axis=1, keepdims=True)), prepared.converged
    else:
        mass, solved = spread_votes(y, votes, memberships, neighbors.index, penalty)
        converged = prepared.converged & solved
    guess = mass / mass.sum(axis=1, keepdims=True)
    labels = one_hot(y, config.n_classes) + (y[:, None] < 0) * guess
    layer = MLP(hidden_units=config.hidden_units).hidden_layer(key, prepared.points.shape[1])
    failed = bad_labels(y, config.n_classes) | prepared.frame.failed | (V < 1) | (width < V)
    steps: Any = config.max_iter
    report = Report(steps, converged, reached_rows(y, memberships, neighbors, penalty), failed)
    return Start(terms, labels, layer), report


def finish(prepared: Prepared, report: Report, network: Network, end: End) -> Model:
    """The model.

    The targets move with the network, so no gradient need vanish. Training has converged if in
    the last ``SETTLING_STEPS`` iterations the probabilities moved by at most 0.05 on average.
    """
    moved = abs(end.after - end.before).max(axis=1).mean()
    report = dataclasses.replace(
        report,
        converged=report.converged & (report.steps >= SETTLING_STEPS) & (moved <= 0.05),
        failed=report.failed | end.overflowed | ~(end.after.sum() < math.inf),
    )
    return Model(end.after, report, prepared.frame, end.params, network=network)
