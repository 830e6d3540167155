"""The transductive SVM, in the smooth primal form of Chapelle and Zien (2005).

A support vector machine whose boundary also avoids the unlabelled rows::

    minimise  |w|^2 / 2  +  C sum_labelled max(0, 1 - y f)^2  +  C* sum_unlabelled exp(-3 f^2)

with f = w . features + b and y = +-1. The balance constraint fixes the mean of f at 2 p - 1 for
a class with share p; without it, all unlabelled rows would go to one side. The last term is not
convex, so C* doubles ten times on the way to its value, and each stage starts from the last.

The paper takes the mean of f over the unlabelled rows. We take it over all rows, which still
makes sense when few are unlabelled. More than two classes are set one against the rest.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ssljax.arrays import xp
from ssljax.baselines.parts import graphs
from ssljax.baselines.parts.answers import CLASS_SHARES, class_shares
from ssljax.baselines.parts.kernels import (
    KERNEL_WIDTH,
    KernelFeatures,
    KernelModel,
    kernel_features,
    linear_model,
    predict_proba,
    reached_through,
)
from ssljax.contract import Report, bad_labels, check_labels, one_hot, pytree, static
from ssljax.definitions import configuration, fitting, preparation, training
from ssljax.geometry.distances import matmul
from ssljax.geometry.frame import METRIC
from ssljax.geometry.isolation import near_labels
from ssljax.geometry.loops import repeat_while
from ssljax.geometry.neighbors import NEIGHBOR_SEARCH
from ssljax.settings import COUNT, NON_NEGATIVE, POSITIVE, Size, setting, size, varied

__all__ = ["Config", "fit", "predict_proba", "prepare", "train"]

SOURCE = """Chapelle and Zien, "Semi-Supervised Classification by Low Density Separation",
AISTATS, 2005."""
_DOUBLINGS = 10
_ROUGH, _FINE = 1e-4, 1e-6  # A stage ends when a step promises under this share of the loss.


@configuration(SOURCE)
class Config:
    """The settings of the machine.

    Parameters
    ----------
    {n_classes}
    {settings}

    Examples
    --------
    >>> from ssljax.baselines import tsvm
    >>> tsvm.Config(3, C=10.0).C
    10.0
    """

    n_classes: int = static(kw_only=False)
    _: dataclasses.KW_ONLY
    C: float = setting(100.0, POSITIVE, "The cost of a labelled row inside the margin.")
    unlabelled_weight: float = setting(
        1.0,
        NON_NEGATIVE,
        "The total cost of the unlabelled rows over that of the labelled ones. 0 gives a "
        "supervised SVM.",
    )
    class_shares: ArrayLike | None = CLASS_SHARES
    max_iter: int = setting(
        10_000, COUNT, "The most conjugate-gradient steps, over all stages of the annealing."
    )


@pytree
class Prepared:
    """The rows as ``points`` and as the kernel's ``features``, and their graph's components."""

    points: Array
    features: KernelFeatures
    component: Array


@preparation(SOURCE)
def prepare(
    key: Array,
    X: Array,
    *,
    kernel_width: ArrayLike = varied(KERNEL_WIDTH, default=1.5),
    n_landmarks: Size = size(lambda sizes: 500, "The kernel's rank. None: 500, or N if less."),
    metric: str = METRIC,
    neighbor_search: str = NEIGHBOR_SEARCH,
) -> Prepared:
    """Build the kernel's features. A neighbour graph serves only to tell which rows labels reach.

    Parameters
    ----------
    {key and X}
    {settings}

    {prepared}

    Examples
    --------
    {six rows}
    >>> from ssljax.baselines import tsvm
    >>> prepared = tsvm.prepare(key, X)
    >>> tsvm.train(key, prepared, y, tsvm.Config(2)).probabilities.shape
    (6, 2)
    """
    search_key, landmark_key = xp.random.split(key)
    base = graphs.prepare(search_key, X, metric=metric, neighbor_search=neighbor_search)
    features = kernel_features(landmark_key, base.rows, kernel_width, n_landmarks)
    return Prepared(base.rows.points, features, base.component)


class _Descent(NamedTuple):
    w: Array
    f: Array
    terms: Array  # The loss without its last term, and that term at the final C*.
    heat: Array  # The present share of the final C*.
    direction: Array
    gradient: Array
    trust: Array  # The share of Newton's step to try.
    steps: Array


def _descend(
    features: Array, sign: Array, mean: Array, config: Config
) -> tuple[Array, Array, Array]:
    """One machine, for ``sign`` [N] (0: unlabelled) and this ``mean`` of f: w, steps, converged.

    Polak-Ribière conjugate gradients. f is linear in w, so Newton's step along a direction needs
    no further product with the features. All the stages share one loop: under ``vmap``, nested
    loops would wait for the slowest lane at every stage.
    """
    n_labels, C = jnp.sum(jnp.abs(sign)), jnp.float32(config.C)
    weight, variance = jnp.float32(config.unlabelled_weight), jnp.var(features, axis=0)
    C_star = weight * C * n_labels / jnp.maximum(len(sign) - n_labels, 1)

    def loss_terms(w: Array, f: Array) -> Array:
        hinges = jnp.sum(jnp.where(sign == 0, 0, jnp.square(jnp.maximum(1 - sign * f, 0))))
        bumps = jnp.sum(jnp.where(sign == 0, jnp.exp(-3 * f**2), 0))
        return jnp.stack([jnp.sum(w**2) / 2 + C * hinges, C_star * bumps])

    def step(state: _Descent) -> _Descent:
        def total(terms: Array) -> Array:
            return terms[0] + state.heat * terms[1]

        in_f = jax.grad(lambda f: total(loss_terms(state.w, f)))
        slope, bend = jax.jvp(in_f, (state.f,), (jnp.ones_like(state.f),))
        gradient = state.w + matmul(slope - jnp.mean(slope), features)

        # Features are principal axes, so their variances make a good diagonal preconditioner.
        stiffness = 1 + C * n_labels * (1 + state.heat * weight) * variance
        before = jnp.sum(state.gradient**2 / stiffness)
        beta = jnp.sum(gradient * (gradient - state.gradient) / stiffness) / before
        direction = jnp.where(before > 0, jnp.maximum(beta, 0), 0) * state.direction
        direction -= gradient / stiffness
        change = matmul(features, direction)
        change -= jnp.mean(change)  # The bias follows w, so as to keep the balance.

        fall, convex_part = -jnp.sum(gradient * direction), jnp.sum(direction**2)
        curvature = convex_part + jnp.maximum(jnp.sum(bend * change**2), 0)
        length = state.trust * fall / (curvature + 1e-30)
        w, f = state.w + length * direction, state.f + length * change
        terms = loss_terms(w, f)
        better = total(terms) < total(state.terms)
        trust = jnp.where(better, jnp.minimum(2 * state.trust, 1), state.trust / 4)
        settled = length * fall <= jnp.where(state.heat < 1, _ROUGH, _FINE) * total(state.terms)
        return _Descent(
            jnp.where(better, w, state.w),
            jnp.where(better, f, state.f),
            jnp.where(better, terms, state.terms),
            jnp.where(settled, 2 * state.heat, state.heat),
            jnp.where(settled, 0, direction),
            gradient,
            jnp.where(settled, 1, trust),
            state.steps + 1,
        )

    w, f, heat = jnp.zeros_like(variance), jnp.full_like(sign, mean), jnp.float32(0.5**_DOUBLINGS)
    start = _Descent(w, f, loss_terms(w, f), heat, w, w, jnp.float32(1), jnp.int32(0))
    end = repeat_while(lambda s: (s.heat <= 1) & (s.steps < config.max_iter), step, start)
    return end.w, end.steps, end.heat > 1


@training(SOURCE)
def train(key: Array, prepared: Prepared, y: Array, config: Config) -> KernelModel:
    """Anneal the weight of the unlabelled rows, and descend. It draws nothing from ``key``.

    {train}

    Examples
    --------
    {six rows}
    >>> from ssljax.baselines import tsvm
    >>> prepared = tsvm.prepare(key, X)
    >>> tsvm.train(key, prepared, y, tsvm.Config(2)).probabilities.argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    check_labels(y, len(prepared.component))
    features = prepared.features.values
    n_machines = 1 if config.n_classes == 2 else config.n_classes
    signs = jnp.where(y >= 0, 2 * one_hot(y, config.n_classes).T - 1, 0)[:n_machines]
    means = 2 * class_shares(config.class_shares, y, config.n_classes)[:n_machines] - 1
    w, steps, converged = jax.vmap(_descend, (None, 0, 0, None))(features, signs, means, config)
    bias = means - matmul(w, jnp.mean(features, axis=0))
    if config.n_classes == 2:
        w, bias = jnp.concatenate([w, -w]), jnp.concatenate([bias, -bias])
    reached = reached_through(prepared.features, prepared.component, y)
    reached &= near_labels(prepared.points, y)
    failed = bad_labels(y, config.n_classes) | prepared.features.landmarks.frame.failed
    report = Report(jnp.max(steps), jnp.all(converged), reached, failed)
    return linear_model(prepared.features, w.T / 2, bias / 2, y, report)


fit = fitting(prepare, train, SOURCE)
