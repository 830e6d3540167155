from types import SimpleNamespace

import jax
import pytest

from ssljax.runtime import compiler

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="a CPU's options")
ECHO = SimpleNamespace(compile=lambda options: options)


def test_an_option_that_jaxlib_lacks_is_dropped(monkeypatch):
    monkeypatch.setitem(compiler._OPTIONS, "xla_cpu_of_another_version", True)
    monkeypatch.setattr(compiler, "_unknown", set())
    assert compiler.compiled(jax.jit(lambda x: x + 1).lower(1))(1) == 2
    assert "xla_cpu_of_another_version" not in compiler.compiled(ECHO)


def test_the_users_flags_come_first(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "")
    assert "xla_cpu_prefer_vector_width" in compiler.compiled(ECHO)
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_prefer_vector_width=128")
    assert "xla_cpu_prefer_vector_width" not in compiler.compiled(ECHO)


def test_an_accelerator_gets_none(as_accelerator):
    with as_accelerator():
        assert compiler.compiled(ECHO) == {}
