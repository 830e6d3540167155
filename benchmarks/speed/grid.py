"""A slice of the ClusterReg paper's grid on Digit1, from an empty cache and then warm.

It has 864 trainings: 2 clusterers x 3 K x 3 V x 4 kappa x 12 splits. ``--release`` is as for
``startup``.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.speed.clusterreg import product_floor
from benchmarks.speed.startup import HERE
from benchmarks.timing import machine

# It runs under any release, so it imports nothing of ``benchmarks``.
_GRID = """
import json, sys, time
import jax
import numpy as np
from ssljax import clusterreg, search
from ssljax.datasets import load_book

X, truth, splits = load_book("digit1", 10)
config = clusterreg.Config(2, init="clusters", weight_decay=0, max_iter=50, hidden_units=10)
axes, times = json.loads(sys.argv[1]) | {"y": splits}, []
for _ in range(2):
    start = time.perf_counter()
    found = search.grid(clusterreg, jax.random.key(0), np.float32(X), None, config, axes)
    times.append(time.perf_counter() - start)
wrong = found.probabilities.argmax(axis=-1) != truth
print(json.dumps([*times, wrong[..., 0].size, 100 * wrong.mean(where=splits < 0)]))
"""
AXES = {
    "clusterer": ["kmeans", "spectral"],
    "n_clusters": [2, 4, 6],
    "n_neighbors": [5, 10, 30],
    "kappa": [2, 5, 9, 12],
}


def measure(code: Path, axes: dict[str, list]) -> list[float]:
    """The seconds at first and warm, the lanes, and their mean error, with this ssljax."""
    settings = os.environ | {"PYTHONPATH": str(code.resolve()), "SSLJAX_CACHE_DIR": ""}
    settings.pop("JAX_COMPILATION_CACHE_DIR", None)
    command = [sys.executable, "-P", "-c", _GRID, json.dumps(axes)]
    return json.loads(subprocess.check_output(command, env=settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument("--release", type=Path, help="the folder of the release to run beside")
    args = parser.parse_args()
    axes = {name: values[:1] for name, values in AXES.items()} if args.quick else AXES
    print(machine())
    floor = product_floor(np.empty((1500, 241)))
    for name, code in {"ours": HERE, "release": args.release}.items():
        if code is not None:
            first, warm, n_lanes, error = measure(code, axes)
            print(
                f"{name:8}{n_lanes} lanes: {first:.1f} s at first, {warm:.1f} s warm, against a "
                f"product floor of {n_lanes * floor:.1f} s; mean error {error:.2f}%"
            )


if __name__ == "__main__":
    main()
