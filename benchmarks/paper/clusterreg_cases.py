"""The cases of the ClusterReg paper's Figs. 1-4 beside TSVM, and of its Fig. 6."""

import warnings
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

from benchmarks.datasets import percent_error
from benchmarks.paper import toys
from benchmarks.paper.commands import arguments, output
from ssljax import ClusterRegClassifier, TSVMClassifier, plot
from ssljax.datasets import load_book
from ssljax.evaluation import Comparison, compare, results_table

PAPER = {"init": "clusters", "weight_decay": 0, "hidden_units": 10, "max_iter": 50}


def figures(n_draws: int) -> plt.Figure:
    """K is the number of classes, and there is no weight decay."""
    cases = toys.FIGURES | {"Fig. 4, labels on the border too": partial(toys.six_gaussians, gap=0)}
    figure, panels = plt.subplots(2, 4, figsize=(14, 6), layout="constrained")
    table = np.zeros((len(cases), 5))
    for row, (name, case) in enumerate(cases.items()):
        for seed in range(n_draws):
            toy = case(seed)
            given = {"clusterer": toy.clusterer, "n_clusters": toy.truth.max() + 1}
            models = [
                ClusterRegClassifier(**given, weight_decay=0),
                ClusterRegClassifier(**given, weight_decay=0, init="clusters"),
                ClusterRegClassifier(**given, **PAPER),
                TSVMClassifier(),
            ]
            found = [
                m.set_params(random_state=seed).fit(toy.X, toy.y).transduction_ for m in models
            ]
            table[row] += percent_error([toy.ideal, *found], toy.truth, toy.y) / n_draws
            if seed == 0 and name in toys.FIGURES:
                for model, ax in zip(models[::3], panels[:, row], strict=True):
                    plot.decision_regions(model, toy.X, toy.y, ax=ax).get_legend().remove()
                    ax.set(title=f"{name}\n{type(model).__name__}", xlabel="", ylabel="")
    columns = ["ideal", "ClusterReg", "with Eq. 5", "with all the paper's settings", "TSVM"]
    print(results_table(table, list(cases), columns, digits=1), end="\n\n")
    return figure


def figure_6() -> None:
    records = []
    for name, n_clusters in (("g241c", 2), ("g241d", 4)):
        given = {"clusterer": "kmeans", "n_clusters": n_clusters, "kappa": 5, "n_neighbors": 20}
        models = {
            "the paper's other settings": ClusterRegClassifier(**given, **PAPER),
            "our other defaults": ClusterRegClassifier(**given),
        }
        sets = {f"{name}, {count}": load_book(name, count) for count in (10, 100)}
        records += compare(models, sets).records
    print(Comparison(records).table())


def main() -> None:
    args = arguments(__doc__).parse_args()
    warnings.simplefilter("ignore")
    figures(1 if args.quick else 10).savefig(output(args) / "figures_1_to_4.png", dpi=70)
    if not args.quick:
        figure_6()


if __name__ == "__main__":
    main()
