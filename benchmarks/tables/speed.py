"""The command's wait on adult.csv beside bare imports, and its stages on long made-up sheets."""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import chain, product
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import polars as pl
import xlsxwriter

from benchmarks.tables.made_up import tickets
from benchmarks.timing import in_new_process, machine, peak_gigabytes, warm_seconds
from ssljax import AutoClassifier, TableClassifier
from ssljax.__main__ import main as command
from ssljax.command import answers, sheets

STAGES = {
    "reading": (sheets, "read_sheet"),
    "encoding": (TableClassifier, "_learn"),
    "fit": (AutoClassifier, "fit"),
    "review": (answers, "of_fit"),
    "writing": (sheets, "write_sheet"),
}


def write_half_labelled(table: pl.DataFrame, label: str, path: Path) -> None:
    """With 100 labels."""
    shown = pl.Series(np.random.default_rng(0).permutation(len(table)) < 100)
    table = table.with_columns(pl.when(shown).then(label))
    if path.suffix == ".csv":
        table.write_csv(path)
        return
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        page = book.add_worksheet()
        for number, row in enumerate(chain([table.columns], table.iter_rows())):
            page.write_row(number, 0, row)


def wait(adult: Path, folder: Path) -> None:
    """Medians of five new processes, after one that warms the caches."""
    write_half_labelled(pl.read_csv(adult, infer_schema=False), "income", folder / "in.csv")

    def seconds(*arguments: Any) -> float:
        run = [sys.executable, *arguments]
        return warm_seconds(lambda: subprocess.check_output(run) and None, repeats=5)

    imports = seconds("-c", "import jax, sklearn.linear_model")
    print(f"Imports alone: {imports:.2f} s")
    for title, source in [("100 labels", folder / "in.csv"), ("every row labelled", adult)]:
        ours = seconds("-m", "ssljax", source, "--label", "income", "-o", folder / "out.csv")
        print(f"adult.csv, {title}: {ours:.2f} s, {ours / imports:.1f} times that", flush=True)


def stages(source: Path) -> tuple[Counter, float]:
    """Seconds by stage of one run of the command, and its peak memory."""
    spent: Counter = Counter()

    def clocked(stage: str, function: Any) -> Any:
        def run(*args: Any, **options: Any) -> Any:
            start = time.perf_counter()
            result = function(*args, **options)
            spent[stage] += time.perf_counter() - start
            return result

        return run

    flags = [str(source), "--label", "kind", "--suggest", "10", "-o", str(source)]
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        for stage, (owner, name) in STAGES.items():
            stack.enter_context(
                mock.patch.object(owner, name, clocked(stage, getattr(owner, name)))
            )
        if clocked("in all", command)(flags):
            raise RuntimeError("The command failed.")
    return spent, peak_gigabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small check that it runs")
    parser.add_argument("--data", type=Path, help="the folder that holds sheets/adult.csv")
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--formats", nargs="*", choices=["csv", "xlsx"], default=["csv", "xlsx"])
    parser.add_argument("--only-text", action="store_true", help="no column but the free text")
    args = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        if args.data:
            wait(args.data / "sheets" / "adult.csv", Path(folder))
        for suffix, n_rows in product(args.formats, [200] if args.quick else args.rows):
            source = Path(folder, f"long.{suffix}")
            table = tickets(n_rows)
            write_half_labelled(
                table["message", "kind"] if args.only_text else table, "kind", source
            )
            size = source.stat().st_size / 1e6
            spent, peak = in_new_process(stages, source)
            times = ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in spent.items())
            print(
                f"{suffix}, {n_rows:,} rows, {size:.0f} MB: {times}; peak {peak:.2f} GB", flush=True
            )


if __name__ == "__main__":
    main()
