"""The dynamics against a plain float64 loop, and the properties that the docs argue for."""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import ortho_group

from ssljax import forces
from ssljax.forces import dynamics, paper, summation

KEY = jax.random.key(0)
N, STEPS = 40, 40
seeds = given(st.integers(0, 10**6))
quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def cloud(seed, n_columns=3, n_rows=N):
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns)).astype(np.float32)
    return X, np.array([0, 1, 2] + [-1] * (n_rows - 3), np.int32)


def reference_force(x, attractors, alpha, weight):
    return sum(alpha * (a - x) * weight(np.sum((a - x) ** 2)) for a in attractors)


def reference_step(x, labels, config):
    """Algorithm 1's body a row at a time, with the rules of docs/forces.md."""
    attractors = np.flatnonzero(labels >= 0)
    new_x, new_labels = x.copy(), labels.copy()
    moving, resting, caught = {}, {}, False
    for i in np.flatnonzero(labels < 0):
        squared = np.sum((x[attractors] - x[i]) ** 2, axis=1)
        log_total = logsumexp(-config.beta * squared)
        way = np.exp(-config.beta * squared - log_total) @ x[attractors] - x[i]
        nearest_label, distance = labels[attractors[squared.argmin()]], squared.min() ** 0.5
        if distance <= config.delta:
            new_labels[i], caught = nearest_label, True
        elif np.linalg.norm(way) <= 1e-3:
            resting[i] = nearest_label
        else:
            moving[i] = way, log_total, log_total + np.log(np.linalg.norm(way)), distance
    if not moving:
        if not caught:
            new_labels[list(resting)] = list(resting.values())
        return new_x, new_labels

    speeds = sorted((row[2] for row in moving.values()), reverse=True)
    fastest = max(speeds[math.ceil(len(speeds) / 20) - 1], speeds[0] - 8)
    leap = 0 if caught else min(row[3] for row in moving.values()) - 3
    for i, (way, log_total, log_speed, _) in moving.items():
        if config.precision is None:
            share = config.alpha * np.exp(log_total)
        elif leap > config.precision:
            share = leap / np.linalg.norm(way)
        else:
            relative = np.exp(min(log_speed - fastest, 0))
            share = config.precision * relative * (relative >= 1e-3) / np.linalg.norm(way)
        new_x[i] += min(share, 1) * way
    return new_x, new_labels


def reference_path(X, y, config, n_steps):
    X = X.astype(np.float64)
    s = np.median(np.sort(np.linalg.norm(X[:, None] - X, axis=2), axis=1)[:, 5])
    path = [(X / s, y)]
    for _ in range(n_steps):
        path.append(reference_step(*path[-1], config))
    return s * np.array([x for x, _ in path[1:]]), np.array([labels for _, labels in path[1:]])


@pytest.mark.parametrize("n_columns", [3, 8])
def test_force_is_the_papers_sum(n_columns):
    X, _ = cloud(0, n_columns)
    X += 50
    is_attractor = np.arange(N) % 3 == 0
    x = X.astype(np.float64)
    want = [reference_force(row, x[is_attractor], 1.5, lambda d2: np.exp(-0.3 * d2)) for row in x]
    got = jax.jit(forces.force)(X, is_attractor, 1.5, 0.3)
    np.testing.assert_allclose(got, np.where(is_attractor[:, None], 0, want), atol=2e-5)


def test_the_tuned_force_is_the_papers():
    X, y = cloud(0)
    expected = paper.forces(paper.System(X, y), 0.3, 0.7)[3:]
    np.testing.assert_allclose(forces.force(X, y >= 0, 0.3, 0.7)[3:], expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_tuned_step_is_the_papers_move_and_labelling(seed):
    X, y = cloud(seed)
    config = forces.Config(3, alpha=0.02, beta=0.2, delta=0.5, precision=None)
    path = forces.simulate(forces.prepare(KEY, X, scale=1.0), y, config, STEPS)
    positions, labels = np.vstack([X[None], path.positions]), np.vstack([y, path.labels])
    assert np.sum(labels[-1] >= 0) > np.sum(labels[1] >= 0)
    for step in range(STEPS):
        # Ours measures once a step, so a row attracts from the step after the one that caught it.
        before = paper.System(positions[step], labels[step])
        np.testing.assert_array_equal(labels[step + 1], paper.label(before, 0.5).labels)
        is_free = labels[step + 1, :, None] < 0
        expected = np.where(is_free, paper.move(before, 0.02, 0.2).positions, positions[step])
        np.testing.assert_allclose(positions[step + 1], expected, atol=1e-5)


def test_the_papers_algorithm_labels_two_groups_as_ours_does():
    X, y = np.float32([[0], [1], [2], [7], [8], [9]]), np.array([0, -1, -1, -1, -1, 1])
    path = paper.algorithm_1(paper.System(X, y), 0.5, 0.5, 0.3, STEPS)
    config = forces.Config(2, alpha=0.5, beta=0.5, delta=0.3, precision=None)
    ours = forces.fit(KEY, X, y, config, scale=1.0).probabilities.argmax(axis=1)
    assert path.labels[-1].tolist() == ours.tolist() == [0, 0, 0, 1, 1, 1]


def test_force_takes_another_field_and_checks_shapes():
    X, y = cloud(0)
    force = jax.jit(lambda m: forces.force(X, m, 2.0, 3.0, attraction=lambda d, b: -jnp.log(b + d)))
    want = [reference_force(row, X[:3], 2.0, lambda d2: 1 / (3 + d2)) for row in X[3:]]
    np.testing.assert_allclose(force(y >= 0)[3:], want, atol=1e-5)
    np.testing.assert_array_equal(force(np.zeros(N, bool)), 0)
    with pytest.raises(ValueError, match="is_attractor"):
        forces.force(X, y[1:] >= 0, 1.0, 1.0)


@pytest.mark.parametrize(
    ("config", "far"),
    [
        (forces.Config(3), 0),
        (forces.Config(3), 40),
        (forces.Config(3, beta=2.0, delta=0.3, precision=0.1), 0),
        (forces.Config(3, alpha=0.4, beta=0.5, delta=0.4, precision=None), 0),
    ],
    ids=["defaults", "leap", "slow", "euler"],
)
def test_trajectories_match_the_float64_loop(config, far):
    X, y = cloud(1)
    X[-8:, 0] += far
    positions, labels = reference_path(X, y, config, STEPS)
    path = forces.simulate(forces.prepare(KEY, X), y, config, STEPS)
    assert np.abs(positions[-1] - X).max() > 0.5 and (labels[-1] >= 0).sum() > N / 2
    np.testing.assert_array_equal(path.labels, labels)
    np.testing.assert_allclose(path.positions, positions, atol=2e-3)


@pytest.mark.parametrize("every", [3, 300], ids=["many changes", "few"])
def test_summing_the_changes_finds_the_whole_sums_on_large_tiles(every):
    X, _ = cloud(5, n_columns=8, n_rows=4200)
    row = np.arange(len(X))
    moved, caught = row % every == 1, row % (2 * every) == 2
    first = summation.Instances(X, row % 3 == 0, row >= 0)
    second = summation.Instances(X + moved[:, None], first.is_attractor | caught, moved | caught)
    changes_only = jax.jit(
        lambda last, instances: summation.changes_only(last, instances, jnp.negative)
    )
    got = changes_only(changes_only(dynamics.start(X, row).sums, first), second)
    want = jax.jit(lambda instances: summation.afresh(got, instances, jnp.negative))(second)
    free = ~second.is_attractor
    for ours, whole in zip(got.pull, want.pull, strict=True):
        np.testing.assert_allclose(np.asarray(ours)[free], np.asarray(whole)[free], atol=1e-4)


def test_train_ends_where_simulate_does():
    X, y = cloud(2, n_columns=8, n_rows=600)
    prepared, config = forces.prepare(KEY, X), forces.Config(3)
    model = forces.train(KEY, prepared, y, config)
    labels = np.asarray(forces.simulate(prepared, y, config, 100).labels)
    np.testing.assert_array_equal(np.argmax(model.probabilities, axis=1), labels[-1])
    assert int(model.report.steps) == 1 + np.sum((labels < 0).any(axis=1))


@pytest.mark.parametrize("precision", [0.02, None])
def test_gradients_match_finite_differences_between_captures(precision):
    X, y = cloud(3, n_rows=12)
    probe = np.random.default_rng(0).normal(size=X.shape).astype(np.float32)
    numbers = {"alpha": 0.05, "beta": 1.0, "delta": 0.01, "precision": precision}
    numbers = {name: value for name, value in numbers.items() if value is not None}

    def config_of(numbers):
        return forces.Config(3, **{"precision": None} | numbers)

    def ours(X, numbers):
        path = forces.simulate(forces.prepare(KEY, X), y, config_of(numbers), 3)
        return jnp.sum(path.positions[-1] * probe)

    def exact(X, numbers):
        positions, labels = reference_path(X, y, config_of(numbers), 3)
        assert (labels == y).all()
        return np.sum(positions[-1] * probe)

    in_X, in_numbers = jax.jit(jax.grad(ours, argnums=(0, 1)))(X, numbers)
    h = 1e-6
    for name, value in numbers.items():
        change = exact(X, numbers | {name: value + h}) - exact(X, numbers | {name: value - h})
        assert float(in_numbers[name]) == pytest.approx(change / (2 * h), rel=2e-3, abs=1e-5)
    nudges = h * np.eye(X.size).reshape(-1, *X.shape)
    slopes = [(exact(X + d, numbers) - exact(X - d, numbers)) / (2 * h) for d in nudges]
    np.testing.assert_allclose(np.ravel(in_X), slopes, atol=1e-3)


def test_gradients_stay_finite_through_captures_and_after_the_end():
    X, y = cloud(3, n_rows=12)
    X[-1] = X[0]

    def spread(X, beta):
        path = forces.simulate(forces.prepare(KEY, X), y, forces.Config(3, beta=beta), 30)
        return jnp.sum(jnp.square(path.positions[-1])), path.labels[-2]

    (in_X, in_beta), labels = jax.jit(jax.grad(spread, (0, 1), has_aux=True))(X, 16.0)
    assert np.min(labels) >= 0 and np.isfinite(in_X).all() and np.isfinite(in_beta)


def history(seed, config):
    X, y = cloud(seed)
    path = forces.simulate(forces.prepare(KEY, X, scale=1.0), y, config, STEPS)
    return np.concatenate([X[None], path.positions]), np.concatenate([y[None], path.labels])


@quick
@seeds
def test_attractors_never_move_and_labels_never_change(seed):
    positions, labels = history(seed, forces.Config(3, delta=0.5))
    attracts = labels[:-1] >= 0
    assert attracts[-1].sum() > 3
    np.testing.assert_array_equal(labels[1:][attracts], labels[:-1][attracts])
    np.testing.assert_allclose(positions[1:][attracts], positions[:-1][attracts], atol=1e-6)


@quick
@given(st.integers(0, 10**6), st.floats(0.1, 20), st.sampled_from([0.1, 5.0, None]))
def test_the_lyapunov_function_never_rises_between_captures(seed, beta, precision):
    config = forces.Config(3, alpha=50.0, beta=beta, delta=0.1, precision=precision)
    positions, labels = history(seed, config)
    for before, after, now in zip(positions, positions[1:].astype(float), labels, strict=False):

        def log_depth(x, attractors=before[now >= 0]):
            return logsumexp(-beta * np.sum((x[:, None] - attractors) ** 2, axis=2), axis=1)

        assert np.all(log_depth(after) >= log_depth(before.astype(float)) - 1e-3)


@quick
@seeds
def test_rotating_shifting_or_rescaling_changes_no_label(seed):
    X, y = cloud(seed)
    moved = 1e3 * (X @ ortho_group.rvs(3, random_state=seed) + 7).astype(np.float32)
    first, second = (forces.fit(KEY, rows, y, forces.Config(3)) for rows in (X, moved))
    np.testing.assert_array_equal(*(np.argmax(m.probabilities, 1) for m in (first, second)))


def test_a_grid_is_one_vmap():
    X, y = cloud(4)
    prepared, base = forces.prepare(KEY, X), forces.Config(3)
    grid = np.array([[1, 16, 0.9, 0.25], [2, 0.2, 0.1, 0.5], [3, 4, 0.4, 0.1]], np.float32)

    def run(row):
        config = replace(base, alpha=row[0], beta=row[1], delta=row[2], precision=row[3])
        model = forces.train(KEY, prepared, y, config)
        return model.probabilities, model.report.steps

    probabilities, steps = jax.jit(jax.vmap(run))(grid)
    assert len(set(steps.tolist())) == 3
    for lane, row in enumerate(grid):
        alone = run(row)
        np.testing.assert_allclose(probabilities[lane], alone[0], atol=1e-6)
        assert steps[lane] == alone[1]


FIELDS = {
    "root": lambda d2, beta: -beta * jnp.sqrt(d2),
    "power": lambda d2, beta: -beta * jnp.log(d2),
    "inverse": lambda d2, beta: 1e-3 * beta / d2**3,
    "quartic": lambda d2, beta: -beta * d2**2,
}


@pytest.mark.parametrize("n_columns", [2, 6])
@pytest.mark.parametrize("name", FIELDS)
def test_a_field_that_is_finite_between_distinct_rows_has_a_finite_gradient(name, n_columns):
    rows = np.random.default_rng(0).normal(size=(30, n_columns))
    y = np.where(np.arange(30) < 2, np.arange(30), -1)
    rows[-1] = rows[-2]

    def travel(beta, rows):
        config = forces.Config(2, beta=beta, attraction=FIELDS[name])
        path = forces.simulate(forces.prepare(jax.random.key(0), rows), y, config, 4)
        return jnp.sum((path.positions[-1] - rows) ** 2)

    def push(beta, rows):
        return jnp.sum(forces.force(rows, y >= 0, 1.0, beta, attraction=FIELDS[name]))

    for loss in (travel, push):
        by_beta, by_rows = jax.jit(jax.grad(loss, (0, 1)))(1.0, rows)
        assert np.isfinite(by_rows).all()
        slope = (loss(1.01, rows) - loss(0.99, rows)) / 0.02
        np.testing.assert_allclose(by_beta, slope, rtol=0.05, atol=5e-3)
