"""What the reproductions' commands share: their flags, and a process for each core."""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import machine


def arguments(description: str | None) -> argparse.ArgumentParser:
    """The flags that the reproductions share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/runs"), help="for results")
    return parser


def output(args: argparse.Namespace) -> Path:
    """The folder for results. A quick run has its own, so that it never touches a full one's."""
    folder = args.out / "quick" if args.quick else args.out
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _claim_core(cores: Any) -> None:
    os.sched_setaffinity(0, {cores.get()})
    threadpool_limits(1)  # BLAS counted the cores when it was imported.


def for_each(work: Callable[[str], Any], names: Iterable[str], jobs: int) -> dict[str, Any]:
    """``work`` on each data set. Small products gain more from a process a core than threads."""
    start, names = time.perf_counter(), list(names)
    if jobs == 1:
        results = [work(name) for name in names]
    else:
        context = multiprocessing.get_context("spawn")
        cores = context.Queue()
        for core in np.resize(sorted(os.sched_getaffinity(0)), jobs):
            cores.put(int(core))
        with ProcessPoolExecutor(jobs, context, _claim_core, (cores,)) as pool:
            results = list(pool.map(work, names))
    wall, processor = (time.perf_counter() - start) / 60, sum(os.times()[:4]) / 60
    print(f"\n{wall:.1f} minutes, {processor:.1f} of processor time; {machine()}\n")
    return dict(zip(names, results, strict=True))
