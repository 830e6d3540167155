"""The wait for a fit and a predict, from empty and warm caches, beside an earlier release.

Every case runs in a process of its own. The release is a folder that holds its ``ssljax``:
``git archive COMMIT | tar -x -C FOLDER``.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import ssljax
from benchmarks.timing import machine

HERE = Path(ssljax.__file__).parents[1]
STOPWATCH = Path(__file__).with_name("stopwatch.py")
ESTIMATORS = ("PoissonLearningClassifier", "AutoClassifier", "ClusterRegClassifier")
# The first three are one row and one column past a bucket.
WARM = ("257x65x3", "1025x65x5", "2049x17x3", "1500x241x2")
LARGE = "70000x50x10"


def timed(code: Path, name: str, sources: list[str], cache: str) -> np.ndarray:
    """The seconds for each source, from one new process that imports ``code``."""
    settings = {**os.environ, "PYTHONPATH": str(code), "SSLJAX_CACHE_DIR": cache}
    settings.pop("JAX_COMPILATION_CACHE_DIR", None)
    command = [sys.executable, "-P", str(STOPWATCH), name, *sources]
    lines = subprocess.run(command, env=settings, check=True, stdout=subprocess.PIPE).stdout
    return np.array(lines.split(), float)


def cold_cases(code: Path, name: str, tables: list[str]) -> dict[str, float]:
    """Seconds by case."""
    with tempfile.TemporaryDirectory() as cache:
        first = timed(code, name, tables, cache)
        later = timed(code, name, tables[:15], cache)
    return {
        "first fit, empty cache": first[0],
        "15 tables, empty cache": first[:15].sum(),
        f"{len(tables)} tables, empty cache": first.sum(),
        "first fit, later process": later[0],
        "15 tables, later process": later[:15].sum(),
    }


def warm_cases(code: Path, name: str, shapes: tuple[str, ...]) -> dict[str, float]:
    """The median of the fits that follow a shape's first."""
    cases = {}
    for shape in shapes:
        times = timed(code, name, [shape] * (3 if shape == LARGE else 10), "")[1:]
        cases[f"warm, {shape}"] = np.median(times)
    return cases


def beside_graphlearning(tables: list[str]) -> None:
    with tempfile.TemporaryDirectory() as cache:
        for name in ("GraphLearning", *ESTIMATORS):
            if name != "GraphLearning":
                timed(HERE, name, tables, cache)
            times = timed(HERE, name, tables, cache)
            print(
                f"{name:28}{times[:15].sum():7.1f} s for 15, {times.sum():.1f} for all", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument("--data", type=Path, help="the folder that holds tables/*.npz")
    parser.add_argument("--release", type=Path, help="the folder of the release to run beside")
    parser.add_argument("--estimators", nargs="+", default=ESTIMATORS)
    parser.add_argument("--n-tables", type=int, help="only the first, of a seeded order")
    parts = ("cold", "warm", "large", "peer")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    if args.quick:
        tables, args.parts, args.estimators = ["200x4x2"], ["cold"], ESTIMATORS[1:2]
    elif args.data is None:
        parser.error("give --data, or --quick")
    else:
        files = sorted(map(str, args.data.glob("tables/*.npz")))
        tables = list(np.random.default_rng(0).permutation(files))[: args.n_tables]
    print(machine())
    codes = [HERE] if args.release is None else [HERE, args.release]
    runs = {
        "cold": (cold_cases, tables),
        "warm": (warm_cases, WARM),
        "large": (warm_cases, (LARGE,)),
    }
    for name in args.estimators:
        for measure, inputs in (runs[part] for part in runs if part in args.parts):
            ours, *others = (measure(code, name, inputs) for code in codes)
            for case, value in ours.items():
                beside = "".join(
                    f", release {old[case]:8.3f}, share {value / old[case]:.3f}" for old in others
                )
                print(f"{name:22}{case:26}{value:8.3f}{beside}", flush=True)
    if "peer" in args.parts:
        beside_graphlearning(tables)


if __name__ == "__main__":
    main()
