"""The boosters with their defaults, beside their base learners and logistic regression."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from warnings import filterwarnings

import numpy as np
from sklearn.datasets import load_digits, make_moons
from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import UCI, percent_error
from benchmarks.paper.commands import arguments, output
from benchmarks.paper.stored import remembered
from benchmarks.paper.uci_tables import PERCENTS, read
from benchmarks.tables.few_labels import errors_by_labels, print_losses, table_names
from ssljax import MCSSBClassifier, RegBoostClassifier
from ssljax.evaluation import inductive_errors, label_splits, results_table

MODELS = {
    "MCSSB": MCSSBClassifier(),
    "MCSSB's base learner": MCSSBClassifier(max_rounds=0),
    "RegBoost": RegBoostClassifier(),
    "RegBoost's base learner": RegBoostClassifier(max_rounds=0),
}
LINEAR = LogisticRegression(max_iter=1000)


def hidden_errors(X: np.ndarray, truth: np.ndarray, per_class: int, n_splits: int) -> dict:
    """Errors [splits] on the hidden rows."""
    splits = label_splits(truth, per_class=per_class, n_splits=n_splits)
    found = {name: [m.fit(X, y).transduction_ for y in splits] for name, m in MODELS.items()}
    found["Logistic regression"] = [LINEAR.fit(X[y >= 0], y[y >= 0]).predict(X) for y in splits]
    return {name: percent_error(labels, truth, splits) for name, labels in found.items()}


def fold_errors(X: np.ndarray, truth: np.ndarray, percent: int, protocol: dict) -> dict:
    """Errors [folds] on the test rows of Tables V-VII."""
    errors = partial(inductive_errors, X=X, y=truth, share=percent / 100, **protocol)
    models = MODELS | {"Logistic regression": LINEAR}
    return {name: 100 * errors(model) for name, model in models.items()}


def print_means(rows: dict[str, dict[str, np.ndarray]]) -> None:
    means = np.array([[errors.mean() for errors in row.values()] for row in rows.values()])
    print(results_table(means, list(rows), list(next(iter(rows.values())))), end="\n\n")


def shapes(args: Namespace) -> None:
    """Sets whose shape says much about their classes."""
    keep = partial(remembered, output(args) / "boosters")
    sets = {
        "Two moons": make_moons(500, noise=0.1, random_state=0),
        "Digits": load_digits(return_X_y=True),
    }
    rows = {}
    for name, (X, truth) in sets.items():
        for n in (3,) if args.quick else (3, 10):
            title = f"{name}, {n} labels a class"
            rows[title] = keep(title, hidden_errors, X, truth, n, 1 if args.quick else 10)
    print_means(rows)
    for booster in ("MCSSB", "RegBoost"):
        wins = [
            int(np.sum(row[booster] < row[f"{booster}'s base learner"])) for row in rows.values()
        ]
        print(f"Draws on which {booster} beats its base learner: {wins}\n")


def uci(args: Namespace) -> None:
    """The folds and labels of Tables V-VII."""
    keep = partial(remembered, output(args) / "boosters")
    for percent in PERCENTS[:1] if args.quick else PERCENTS:
        rows = {}
        for name in ["wdbc"] if args.quick else UCI:
            X, truth, protocol = read(args, name)
            rows[name] = keep(f"{name} {percent}", fold_errors, X, truth, percent, protocol)
        mean = {column: np.array([row[column] for row in rows.values()]) for column in rows[name]}
        print(f"## {percent}% labelled\n")
        print_means(rows | {"mean": mean})


def tables(data: Path) -> None:
    """Standardised, with 3 and 10 labels a class."""
    models, per_class = MODELS | {"Logistic regression": LINEAR}, (3, 10)
    errors = partial(errors_by_labels, models, data, per_class, scaled=True)
    found = {name: errors(name) for name in table_names(data)}
    rows = [f"Tables, {n} labels a class" for n in per_class]
    print(results_table(np.mean(list(found.values()), axis=0), rows, list(models)), end="\n\n")
    print_losses(found, per_class)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds uci/ and tables/")
    args = parser.parse_args()
    filterwarnings("ignore", "No label reached")
    shapes(args)
    if args.data or args.quick:
        uci(args)
    if args.data:
        tables(args.data)


if __name__ == "__main__":
    main()
