"""Ctrl-C. How soon it works is in ``benchmarks.speed.interrupt``."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import PoissonLearningClassifier
from ssljax.arrays import repeat, repeat_while
from ssljax.runtime import interrupts
from tests.cases import TRUTH, X, Y

MANY = 2_000_000  # About a minute of work.


def step(x):
    return jnp.sin(x @ x)


def while_loop(x):
    return repeat_while(lambda s: s[0] < MANY, lambda s: (s[0] + 1, step(s[1])), (0, x))


def counted_loop(x):
    return repeat(MANY, lambda _, s: (s[0] + 1, step(s[1])), (0, x))


def interrupt_the_wait(monkeypatch):
    """The next wait for a program ends as with Ctrl-C. Gives a list that gets its results."""
    results, usual = [], jax.block_until_ready

    def wait(pending):
        monkeypatch.setattr(jax, "block_until_ready", usual)
        results.append(pending)
        raise KeyboardInterrupt

    monkeypatch.setattr(jax, "block_until_ready", wait)
    return results


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="an accelerator copies the flag")
@pytest.mark.parametrize("loop", [while_loop, counted_loop])
def test_a_running_loop_ends(loop, monkeypatch):
    results = interrupt_the_wait(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        interrupts.run(jax.jit(interrupts.heeding(loop)), np.eye(64, dtype=np.float32))
    assert int(results[0][0]) < MANY


def test_an_interrupted_estimator_is_unfitted_and_fits_again(monkeypatch):
    model = PoissonLearningClassifier().fit(X, Y)
    interrupt_the_wait(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert not hasattr(model, "transduction_")
    np.testing.assert_array_equal(model.fit(X, Y).transduction_, TRUTH)
