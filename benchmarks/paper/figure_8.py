"""Fig. 8 of the ClusterReg paper: the time of one fit with defaults, graph or clusters included."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.paper.commands import arguments
from benchmarks.paper.uci_tables import PERCENTS, read
from benchmarks.timing import machine, warm_seconds
from ssljax import ClusterRegClassifier, SGTClassifier, TSVMClassifier
from ssljax.evaluation import inductive_folds, results_table

SETS = ("contraceptive", "vehicle", "ionosphere", "wdbc", "bupa", "transfusion", "spect", "yeast")
MODELS = {
    "SGT": SGTClassifier(),
    "TSVM": TSVMClassifier(),
    "ClusterReg": ClusterRegClassifier(clusterer="spectral"),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds uci/NAME.csv")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    names, times = ["wdbc"] if args.quick else SETS, []
    for name in names:
        X, truth, protocol = read(args, name)
        for model in MODELS.values():
            for percent in PERCENTS:
                folds = list(inductive_folds(X, truth, share=percent / 100, **protocol))
                # Folds differ in their distinct rows, so each may compile.
                times.append([warm_seconds(partial(model.fit, f.X, f.y), 1) for f in folds[:3]])
    table = 1e3 * np.mean(times, axis=1).reshape(len(names), -1)
    print(f"Warm milliseconds a fit, mean of three folds; {machine()}\n")
    print(results_table(table, names, [f"{m}, {p}%" for m in MODELS for p in PERCENTS], digits=0))


if __name__ == "__main__":
    main()
