import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

from tests.search import device_jobs


def run_together(*jobs):
    command = [sys.executable, device_jobs.__file__]
    processes = [subprocess.Popen([*command, *map(str, job)]) for job in jobs]
    try:
        assert [process.wait(timeout=600) for process in processes] == [0] * len(jobs)
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope="module")
def on_one_device():
    return device_jobs.lanes(jax.devices()[:1])


def test_lanes_over_four_devices(tmp_path, on_one_device):
    run_together(("lanes", tmp_path / "out.npy"))
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), on_one_device, atol=0.01)


def test_lanes_over_two_processes(tmp_path, on_one_device):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    run_together(*(("hosts", tmp_path / f"{n}.npy", address, n) for n in range(2)))
    for n in range(2):
        np.testing.assert_allclose(np.load(tmp_path / f"{n}.npy"), on_one_device, atol=0.01)


def test_one_fit_and_both_neighbour_searches_over_four_devices(tmp_path):
    run_together(("rows", tmp_path / "out.npy"))
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), device_jobs.one_fit()[0], atol=0.01)


def test_fits_searches_and_grids_keep_to_the_default_device(tmp_path):
    run_together(("chosen", tmp_path / "out.npy"))
    assert np.load(tmp_path / "out.npy").tolist() == [2]
