"""ClusterReg with no settings, beside one spectral partition and logistic regression."""

import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import BOOK, UCI, percent_error
from benchmarks.paper import toys
from benchmarks.paper.commands import arguments, for_each
from benchmarks.paper.uci_tables import PERCENTS, read
from benchmarks.tables.few_labels import errors_by_labels, print_losses, table_names
from ssljax import ClusterRegClassifier
from ssljax.datasets import load_book
from ssljax.evaluation import compare, inductive_errors, label_splits, results_table

MODELS = {
    "ClusterReg": ClusterRegClassifier(),
    "One spectral partition": ClusterRegClassifier(clusterer="spectral"),
    "Logistic regression": LogisticRegression(max_iter=1000),
}
PER_CLASS = (1, 3, 10)


def show(errors: np.ndarray, rows: list[str]) -> None:
    print(results_table(errors, rows, list(MODELS)), end="\n\n", flush=True)


def book_errors(name: str) -> np.ndarray:
    """[10 and 100 labels, models], over the official splits."""
    sets = {count: load_book(name, count) for count in (10, 100)}
    with warnings.catch_warnings(action="ignore"):
        return 100 * compare(MODELS, sets, verbose=False).errors.mean(axis=2).T


def book(args: Namespace) -> None:
    errors = np.vstack(list(for_each(book_errors, BOOK, args.jobs).values()))
    cells = [f"{name}, {count}" for name in BOOK for count in (10, 100)]
    show(np.vstack([errors, errors.mean(axis=0)]), [*cells, "mean"])


def tables(args: Namespace, *, scaled: bool = True) -> None:
    work = partial(errors_by_labels, MODELS, args.data, PER_CLASS, scaled=scaled)
    found = for_each(work, table_names(args.data), args.jobs)
    form = "standardised" if scaled else "raw"
    show(np.mean(list(found.values()), axis=0), [f"{form}, {n} a class" for n in PER_CLASS])
    print_losses(found, PER_CLASS)


def uci_errors(args: Namespace, name: str) -> np.ndarray:
    """[percents, models], on the folds of Tables V-VII."""
    X, truth, protocol = read(args, name)
    errors = partial(inductive_errors, X=X, y=truth, **protocol)
    with warnings.catch_warnings(action="ignore"):
        found = [[errors(model, share=p / 100) for model in MODELS.values()] for p in PERCENTS]
    return 100 * np.mean(found, axis=2)


def uci(args: Namespace) -> None:
    found = for_each(partial(uci_errors, args), UCI, args.jobs)
    show(np.mean(list(found.values()), axis=0), [f"UCI, {p}% labelled" for p in PERCENTS])


def cases(args: Namespace) -> None:
    def errors(toy: toys.Toy) -> np.ndarray:
        *ours, linear = MODELS.values()
        found = [model.fit_predict(toy.X, toy.y) for model in ours]
        found.append(linear.fit(toy.X[toy.y >= 0], toy.y[toy.y >= 0]).predict(toy.X))
        return percent_error(np.array(found), toy.truth, toy.y)

    names = list(toys.FIGURES)[: 1 if args.quick else None]
    seeds = range(1 if args.quick else 30)
    found = [[errors(toys.FIGURES[name](seed)) for seed in seeds] for name in names]
    if not args.quick:
        X, truth = load_digits(return_X_y=True)
        splits = label_splits(truth, per_class=3, n_splits=len(seeds))
        found.append([errors(toys.Toy(X, truth, y, truth, "")) for y in splits])
        names.append("Digits, 3 labels a class")
    show(np.mean(found, axis=1), names)


PARTS = {
    "cases": cases,
    "book": book,
    "uci": uci,
    "tables": tables,
    "raw": partial(tables, scaled=False),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds uci/ and tables/")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    args = parser.parse_args()
    parts = ["cases"] if args.quick else args.parts
    if args.data is None and {"uci", "tables", "raw"} & set(parts):
        parser.error("give --data, or --quick")
    warnings.simplefilter("ignore")
    for part in parts:
        PARTS[part](args)


if __name__ == "__main__":
    main()
