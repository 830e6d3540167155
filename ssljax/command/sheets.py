"""From a half-labelled sheet to a labelled one."""

import argparse
import time
from typing import Any, BinaryIO

import numpy as np
import polars as pl

import ssljax
from ssljax.command import answers, summary
from ssljax.command.added import added_columns, find_added
from ssljax.command.arguments import is_sheet
from ssljax.command.labels import read_labels
from ssljax.exceptions import TableReadingWarning, warn
from ssljax.tables import encoding
from ssljax.tables.classifier import TableClassifier
from ssljax.tables.files import Sheet, check_writable, read_sheet, write_sheet
from ssljax.tables.frames import Columns, find_column, plain_name

_EARLIER = "left out: earlier answers"


def _table_in(model: Any) -> Any:
    """The ``TableClassifier`` that a saved model is or holds; None if it takes only numbers."""
    best = getattr(model, "best_estimator_", None)
    return next((one for one in (model, best) if isinstance(one, TableClassifier)), None)


def _wanted(args: argparse.Namespace, model: Any) -> list[str]:
    """Names by which to know the header."""
    given = [args.label, *(args.ignore or ()), *dict(args.kind or ())]
    names = [*given, *getattr(model, "feature_names_in_", ())]
    return [args.label] if args.label and not args.model else [name for name in names if name]


def _warn_of_totals(columns: Columns) -> None:
    for cell in (plain_name(column[-1]) for column in columns.values()):
        if cell.rstrip(":") in ("total", "totals", "grand total", "sum"):
            warn(
                f"The last row says {cell!r}, and is read as a row like any other. Delete it if "
                "it holds totals.",
                TableReadingWarning,
            )


def _fit(
    args: argparse.Namespace, table: TableClassifier, columns: Columns, y: np.ndarray
) -> tuple[answers.Answers, dict[str, str]]:
    """The answers, and how each column was read."""
    labels = [one for one in y if one is not None]
    n_suggested = min(args.suggest, len(y) - len(labels))
    if len(set(labels)) > 1:
        return answers.of_fit(table.fit(columns, y), n_suggested), table.columns_
    if not args.suggest or args.save:
        raise ValueError(
            f"Column {args.label!r} has {'one class' if len(labels) else 'no labels'}, and a model "
            "needs two classes. To mark rows to label first, give "
            "--suggest N without --save."
        )
    encoder, X = table._learn(columns)
    rows = ssljax.suggest(X, n_suggested, y=y, unlabelled=None, random_state=args.seed)
    return answers.of_suggestions(len(X), rows), encoder.readings


def _predict(args: argparse.Namespace, model: Any, columns: Columns) -> answers.Answers:
    if table := _table_in(model):
        given = {"decimal": args.decimal, "day_first": args.day_first}
        table.set_params(**{name: value for name, value in given.items() if value is not None})
        return answers.of_new_rows(table.estimator_, table.encode(columns))
    names = getattr(model, "feature_names_in_", columns)
    chosen = {name: columns[find_column(name, columns)] for name in names}
    return answers.of_new_rows(model, encoding.only_numbers(chosen, args.decimal))


def label_sheet(args: argparse.Namespace, estimator: Any, file: BinaryIO | None) -> Any:
    """Label the input, write it to ``file``, and return the model."""
    start = time.perf_counter()
    if not (args.label or args.model or args.suggest):
        raise ValueError("Name the column of labels with --label, or start with --suggest N.")
    options = {"separator": args.separator, "encoding": args.encoding}
    sheet = read_sheet(args.input, _wanted(args, estimator), **options)
    if args.output:
        check_writable(sheet, args.output)
    columns = sheet.columns()
    _warn_of_totals(columns)
    label = find_column(args.label, columns) if args.label and not args.model else None
    y = read_labels(columns[label]) if label else np.full(len(sheet.rows), None)
    labels = [one for one in y if one is not None]
    if {-1, "-1"} & set(labels):
        estimator.set_params(unlabelled=None)
    added = find_added(columns, label, estimator.classes_ if args.model else set(labels))
    ignored = [find_column(name, columns) for name in args.ignore or ()]
    features = {n: c for n, c in columns.items() if n != label and n not in added.earlier}
    readings: dict[str, str] = {}
    if args.model:
        found = _predict(args, estimator, features)
    else:
        estimator = TableClassifier(
            estimator=estimator,
            ignore=[name for name in ignored if name in features],
            kinds=dict(args.kind or ()),
            decimal=args.decimal,
            day_first=args.day_first,
        )
        found, readings = _fit(args, estimator, features, y)
    if file and is_sheet(args.output):
        write_sheet(sheet, added_columns(found, added.names), args.output, file)
    elif file:
        answers.write_arrays(found, file, review=True)

    notes = sheet.note + ([f"header in row {len(sheet.above) + 1}"] if sheet.above else [])
    print("; ".join([f"Read {len(y):,} rows of {args.input}", *notes]) + ".")
    summary.print_columns(readings | dict.fromkeys(added.earlier, _EARLIER), verbose=args.verbose)
    if not args.model:
        summary.print_labels(labels, len(y))
        summary.print_error(estimator)
    summary.print_marks(found, added.names[-1])
    print(f"Took {time.perf_counter() - start:.1f} s.")
    return estimator


def write_as_sheet(
    args: argparse.Namespace, arrays: list[np.ndarray], found: answers.Answers, file: BinaryIO
) -> None:
    """The arrays X and y of an .npz, and the answers, as a table."""
    X, *y = arrays
    cells = pl.DataFrame({f"x{n}": column for n, column in enumerate(X.T)})
    sheet = Sheet(cells.with_columns(pl.Series("y", one.ravel()) for one in y), [])
    sheet.header = sheet.cells.columns
    check_writable(sheet, args.output)
    write_sheet(sheet, added_columns(found, find_added({}, None, ()).names), args.output, file)
