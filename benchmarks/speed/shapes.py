"""Memory maps, resident memory and the cache's size over a sweep of 300 shapes (Linux).

The rows are 30 to 5000 and the columns 2 to 300, both log-uniform, with 2 to 12 classes.
"""

import argparse
import itertools
import os
import warnings
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed.stopwatch import task
from benchmarks.timing import in_new_process, machine
from ssljax.estimators.catalog import ESTIMATORS


def shapes(count: int, most_rows: int) -> list[str]:
    """Distinct, and with at least three rows a class."""
    rng, found = np.random.default_rng(0), {}
    while len(found) < count:
        n_rows, n_columns = np.exp(rng.uniform(np.log([30, 2]), np.log([most_rows, 300])))
        found[f"{n_rows:.0f}x{n_columns:.0f}x{rng.integers(2, min(13, n_rows // 3))}"] = None
    return list(found)


def sweep(names: list[str], sources: list[str]) -> None:
    """One fit and one predict on each shape, with the estimators taking turns."""
    warnings.simplefilter("ignore")
    folder, every = Path(os.environ["SSLJAX_CACHE_DIR"]), -(-len(sources) // 10)
    print(
        "| Shapes | Memory maps | Resident (GB) | Entries | On disk (MB) |\n" + "| ---: " * 5 + "|"
    )
    for done, (name, source) in enumerate(zip(itertools.cycle(names), sources, strict=False), 1):
        X, y = task(source)
        ESTIMATORS[name]().fit(X, y).predict(X)
        if done % every == 0:
            n_maps = Path("/proc/self/maps").read_text().count("\n")
            sizes = [entry.stat().st_size for entry in folder.iterdir()]
            print(
                f"| {done} | {n_maps:,} | {psutil.Process().memory_info().rss / 1e9:.2f} | "
                f"{len(sizes)} | {sum(sizes) / 1e6:.0f} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument(
        "--estimators", nargs="+", choices=ESTIMATORS, default=["auto", "clusterreg"]
    )
    args = parser.parse_args()
    limit = int(Path("/proc/sys/vm/max_map_count").read_text())
    print(f"{machine()}. A process may have {limit:,} memory maps.", flush=True)
    if args.quick:
        in_new_process(sweep, ["poisson"], shapes(3, 100))
    else:
        in_new_process(sweep, args.estimators, shapes(300, 5000))


if __name__ == "__main__":
    main()
