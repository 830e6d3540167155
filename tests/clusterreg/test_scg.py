"""Our SCG against Møller's (1993) as published: float64 NumPy, with none of our departures."""

from itertools import islice
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax

from ssljax.clusterreg import scg

N, D, H, G = 60, 3, 2, 3
N_HIDDEN = H + H * D  # The hidden layer comes first among the P weights.
P = N_HIDDEN + G + G * H
DECAY = 0.3 * np.repeat([0, 1, 0, 1], [H, H * D, G, G * H])

rng = np.random.default_rng(0)
CLASSES = np.arange(N) % G
COLUMNS = 1.5 * np.eye(D)[:, CLASSES] - 0.5 + 0.5 * rng.normal(size=(D, N))
TARGETS = (0.85 * np.eye(G)[:, CLASSES] + 0.05) * rng.uniform(0.2, 1, N)


class Step(NamedTuple):
    """What one iteration used (``p`` to ``comparison``), and what it left."""

    p: np.ndarray
    beta: float
    mu: float
    retried: bool
    comparison: float
    w: np.ndarray
    lam: float


def moller(error, gradient, w, lam=1e-6, sigma=1e-6):
    """The published algorithm, with its steps' numbers."""
    p = r = -gradient(w)  # 1
    lam_bar, beta, success, k = 0.0, 0.0, True, 1
    while np.linalg.norm(r) > 1e-7:  # 9
        if success:  # 2
            sigma_k = sigma / np.linalg.norm(p)
            delta = p @ (gradient(w + sigma_k * p) - gradient(w)) / sigma_k
        delta += (lam - lam_bar) * (p @ p)  # 3
        if delta <= 0:  # 4
            lam_bar = 2 * (lam - delta / (p @ p))
            delta, lam = -delta + lam * (p @ p), lam_bar
        mu = p @ r  # 5
        alpha = mu / delta
        comparison = 2 * delta * (error(w) - error(w + alpha * p)) / mu**2  # 6
        used = p, beta, mu, not success, comparison
        success = comparison >= 0
        if success:  # 7
            w, r_old, lam_bar = w + alpha * p, r, 0.0
            r = -gradient(w)
            beta = 0.0 if k % len(w) == 0 else (r @ r - r @ r_old) / mu
            p = r + beta * p
            if comparison >= 0.75:
                lam /= 4
        else:
            lam_bar = lam
        if comparison < 0.25:  # 8
            lam += delta * (1 - comparison) / (used[0] @ used[0])
        yield Step(*used, w, lam)
        k += 1


def layers(w):
    return {
        "hidden_bias": w[:H],
        "hidden_weight": w[H:N_HIDDEN].reshape(H, D),
        "output_bias": w[N_HIDDEN : N_HIDDEN + G],
        "output_weight": w[N_HIDDEN + G :].reshape(G, H),
    }


def forward(w):
    b1, w1, b2, w2 = layers(w).values()
    drive = w1 @ COLUMNS + b1[:, None]
    return drive, np.tanh(drive), log_softmax(w2 @ np.tanh(drive) + b2[:, None], axis=0)


def error(w):
    return DECAY @ w**2 / 2 - np.sum(TARGETS * forward(w)[2])


def gradient(w):
    _, hidden, log_output = forward(w)
    at_output = TARGETS.sum(axis=0) * np.exp(log_output) - TARGETS
    at_hidden = layers(w)["output_weight"].T @ at_output * (1 - hidden**2)
    parts = (
        at_hidden.sum(axis=1),
        at_hidden @ COLUMNS.T,
        at_output.sum(axis=1),
        at_output @ hidden.T,
    )
    return np.concatenate([part.ravel() for part in parts]) + DECAY * w


@jax.jit
def iterate(state, preconditioner):
    problem = scg.Problem(jnp.asarray(COLUMNS), layers, preconditioner, jnp.asarray(DECAY), 0.3)
    return scg.iterate(state, problem, jnp.asarray(TARGETS))


def ours(w, lam, hidden_preconditioner):
    preconditioner = np.float32(np.where(np.arange(P) < N_HIDDEN, hidden_preconditioner, 1))
    state = scg.State(*map(np.float32, (w, *forward(w), 0 * w, 0 * w, 1, lam)))
    while True:
        state = iterate(state, preconditioner)
        yield state


def both_on_the_output_layer(seed):
    """Pairs of steps from one random start, for as long as float32 can follow them.

    With the hidden layer held, the logits are linear in the weights. Gauss-Newton's curvature is
    then the true one, and the preconditioner is 1.
    """
    w = np.random.default_rng(seed).normal(size=P) * (1 + seed % 4)
    held = w[:N_HIDDEN]
    published = moller(
        lambda v: error(np.r_[held, v]), lambda v: gradient(np.r_[held, v])[N_HIDDEN:], w[N_HIDDEN:]
    )
    # Eight steps end before his restart at every ninth.
    for step, state in islice(zip(published, ours(w, 1e-6, 0), strict=False), 8):
        if 0 < step.mu < 0.01:
            return
        yield step, state


def departure(step):
    """Which of our departures acts in this step of Møller's, if any."""
    if step.beta < 0:
        return "negative beta"
    if step.mu <= 0:
        return "uphill"
    if step.retried and step.beta != 0:
        return "retry"
    if step.lam < 1e-10:
        return "floor"
    return "cap" if 1 - step.comparison > 10 else None


def test_the_steps_are_mollers_until_a_departure_acts():
    compared = []
    for seed in range(100):
        for step, state in both_on_the_output_layer(seed):
            if departure(step):
                break
            gap = np.linalg.norm(state.direction[N_HIDDEN:] - step.p)
            assert gap < 5e-3 * np.linalg.norm(step.p)
            np.testing.assert_allclose(state.weights[N_HIDDEN:], step.w, atol=5e-3)
            np.testing.assert_allclose([state.slope, state.damping], [step.mu, step.lam], rtol=5e-3)
            compared.append(step)
    # Every branch was compared: rejected, poor, fair and good trials, retries, conjugate steps.
    qualities = np.digitize([step.comparison for step in compared], [0, 0.25, 0.75])
    assert np.bincount(qualities, minlength=4).min() >= 3
    assert sum(step.retried for step in compared) >= 3
    assert sum(step.beta > 0 for step in compared) >= 50


@pytest.mark.parametrize("kind", ["negative beta", "retry"])
def test_where_we_depart_from_his_direction_we_go_straight_downhill(kind):
    firsts = (
        next((pair for pair in both_on_the_output_layer(seed) if departure(pair[0])), None)
        for seed in range(100)
    )
    states = [state for step, state in filter(None, firsts) if departure(step) == kind]
    assert states
    for state in states:
        np.testing.assert_allclose(
            state.direction[N_HIDDEN:], -state.gradient[N_HIDDEN:], atol=1e-4
        )


def test_a_conjugate_direction_that_points_uphill_is_dropped():
    state = next(ours(np.linspace(-1, 1, P), 1, 1))
    uphill = gradient(np.float64(state.weights))
    # An old direction along the new gradient, and beta = 2.
    misled = state._replace(
        gradient=0 * state.gradient,
        direction=np.float32(uphill),
        slope=np.float32(uphill @ uphill / 2),
    )
    np.testing.assert_allclose(
        iterate(misled, np.ones(P, np.float32)).direction, -uphill, atol=1e-4
    )


def test_a_wild_trial_raises_the_damping_by_less_than_he_would():
    line = scg._Line(
        None, None, curvature=6.0, squared_length=2.0, drive_rate=None, decay_curvature=None
    )
    assert scg._damping(1.0, line, -4.0) == 1 + 3 * 5
    assert scg._damping(1.0, line, -99.0) == 1 + 3 * 10


@pytest.mark.parametrize("seed", range(3))
def test_with_every_departure_the_whole_network_reaches_mollers_minimum(seed):
    w = np.r_[np.random.default_rng(seed).uniform(-1, 1, N_HIDDEN), np.zeros(P - N_HIDDEN)]
    *_, published = islice(moller(error, gradient, w), 2000)
    *_, state = islice(ours(w, 1, 30), 2000)
    found = np.float64(state.weights)
    assert np.linalg.norm(gradient(published.w)) < 1e-5
    assert error(found) == pytest.approx(error(published.w), rel=1e-5)
    # The hidden units can swap places and signs, so compare what the networks compute.
    np.testing.assert_allclose(
        np.exp(forward(found)[2]), np.exp(forward(published.w)[2]), atol=5e-3
    )
