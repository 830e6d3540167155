"""Find the labels' own column among the features. It alone is judged by the labels.

It would part the labelled rows perfectly, and say nothing of the others. So would an honest
column that tells the class, but for this: that one goes on varying where the labels end.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.stats import hypergeom

from ssljax.exceptions import TableReadingWarning, warn
from ssljax.inputs.labels import split_labels
from ssljax.tables import cells
from ssljax.tables.frames import plain_name, series_of

_PLAIN = r"^(?:\d+|yes|no|y|n|true|false)$"


class GivenLabels(NamedTuple):
    """Which rows have a label [N], those labels as folded text [L], and the name of y if any."""

    given: np.ndarray
    text: pl.Series
    name: str | None


def _keys(column: pl.Series) -> pl.Series:
    return cells.cleaned_text(cells.folded(column)).fill_null("")


def labels_of(y: Any, unlabelled: Any) -> GivenLabels:
    """From a user's y."""
    given, labels = split_labels(y, unlabelled)
    text = _keys(cells.cleaned(series_of(labels.tolist())))
    return GivenLabels(given, text, getattr(y, "name", None))


def _ends_with_the_labels(own: pl.Series, blank: str, labels: GivenLabels) -> int:
    """How many classes a column names, in any code, that is ``blank`` on all unlabelled rows."""
    pairs = pl.DataFrame({"cell": own, "label": labels.text}).filter(pl.col("cell") != blank)
    counts = pairs.group_by("cell", "label").len().sort("len", "label", descending=True)
    usual = counts.unique("cell", keep="first")
    n_rows, n_given, n_filled = len(labels.given), len(own), len(pairs)
    # A copy may be older than the last labels and corrections.
    n_meant = labels.text.is_in(usual["label"].implode()).sum()
    is_copy = usual["len"].sum() >= 0.8 * n_filled and 4 * n_filled >= n_meant
    # That of a column whose filled cells all fall on labelled rows.
    chance = hypergeom.pmf(n_filled, n_rows, n_given, n_filled)
    is_no_chance = chance < 1e-3 or (blank == "" and n_filled == n_given)
    return usual["label"].n_unique() if is_copy and is_no_chance else 0


def _warn(name: str, sign: str) -> None:
    warn(
        f"Column {name!r} {sign}, and is used like any other. If it was made from the labels, "
        "leave it out with ignore= (--ignore); if not, name its kind (--kind).",
        TableReadingWarning,
    )


def are_labels(column: pl.Series, labels: GivenLabels) -> bool:
    """Whether a cleaned column holds the labels. It warns of one that may, or may be honest."""
    given = labels.given
    if len(column) != len(given) or not given.any():  # The estimator refuses those.
        return False
    # Most columns vary on the first unlabelled rows, and differ from the first label.
    first, *rest = _keys(column.gather(np.r_[given.argmax(), np.flatnonzero(~given)[:50]]))
    if first != labels.text[0] and len(set(rest)) != 1:
        return False
    n_classes = labels.text.n_unique()
    if _keys(column.filter(given).head(1000)).n_unique() > 2 * n_classes + 1:
        return False
    own, others = _keys(column.filter(given)), _keys(column.filter(~given))
    n_named = _ends_with_the_labels(own, others[0], labels) if others.n_unique() == 1 else 0
    # Where a class is not named, the blank may be its honest value, as with a rare flag.
    if n_named == n_classes or (n_named > 1 and others[0] == ""):
        return True
    if (own == labels.text).all():
        if labels.name is not None and plain_name(labels.name) == plain_name(column.name):
            return True
        # A few noughts and ones, or yeses and noes, agree by chance.
        is_clear = len(own) >= 20 or not labels.text.str.contains(_PLAIN).all()
        if is_clear and 2 * others.is_in(labels.text.implode()).sum() <= len(others):
            return True
        if is_clear:
            _warn(column.name, f"equals the label on all {len(own):,} labelled rows")
            return False
    if n_named:
        is_filled = own != others[0]
        if (is_filled == (labels.text == labels.text.filter(is_filled)[0])).all():
            _warn(column.name, "marks just the labelled rows of one class")
    return False
