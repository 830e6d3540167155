import gc
import sys
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import SpreadingClassifier
from ssljax.baselines.spreading import Config
from ssljax.runtime import methods, programs
from tests.cases import X, Y


@pytest.mark.skipif(sys.platform != "linux" or jax.default_backend() != "cpu", reason="Linux CPUs")
def test_programs_are_dropped_before_memory_maps_run_out(monkeypatch, tmp_path):
    def fit(copies):  # Of each row, so as to reach another bucket.
        rows = np.repeat(X, copies, axis=0) + np.random.default_rng(0).normal(size=(60 * copies, 2))
        return SpreadingClassifier().fit(rows, np.repeat(Y, copies))

    fit(1)
    before = programs._count_maps()
    fit(5)
    crowded = programs._count_maps()
    assert crowded > before

    (tmp_path / "limit").write_text(str(crowded // 2))
    monkeypatch.setattr(programs, "_MAP_LIMIT", tmp_path / "limit")
    assert fit(9).transduction_[-1] == 1
    gc.collect()
    assert programs._count_maps() < crowded


def test_nothing_is_prepared_for_a_training_that_could_not_fit():
    runs, method = [], ModuleType("greedy")
    method.prepare = lambda key, X: (jax.debug.callback(lambda: runs.append(1)), X)[1]
    method.train = lambda key, X, y, config: jnp.broadcast_to(X, (2**15, 2**15, *X.shape))
    with pytest.raises(MemoryError, match="60 x 2"):
        methods.prepare(method, jax.random.key(0), X, {}, (Y, Config(2)))
    assert runs == []
    jax.block_until_ready(methods.prepare(method, jax.random.key(0), X, {}))
    jax.effects_barrier()
    assert runs == [1]
