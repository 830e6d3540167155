"""A sheet's column of labels, as people type them."""

import numpy as np
import polars as pl

from ssljax.exceptions import TableReadingWarning, warn
from ssljax.tables.cells import as_text, tidy


def _spelled_alike(column: pl.Series) -> pl.Series:
    """Each label in its commonest spelling, and null for none."""
    text = column.cast(pl.String).str.strip_chars().str.normalize("NFC")
    text = text.str.replace(r"^'([-+=@])", "$1")  # Copied from our own column of predictions.
    text = text.str.replace(r"^(-?\d+)\.0+$", "$1")
    counts = (
        pl.DataFrame({"typed": text, "key": as_text(tidy(text))}).group_by("typed", "key").len()
    )
    counts = counts.filter(pl.col("typed") != "").sort("len", "typed", descending=[True, False])
    if gaps := counts.filter(pl.col("key").is_null())["typed"].to_list():
        warn(f"Labels such as {gaps} are taken as unlabelled.", TableReadingWarning)
    spellings = counts.drop_nulls("key").with_columns(usual=pl.col("typed").first().over("key"))
    if (
        others := spellings.filter(pl.col("typed") != pl.col("usual"))
        .select("typed", "usual")
        .rows()
    ):
        merged = ", ".join(f"{typed!r} as {usual!r}" for typed, usual in others[:5])
        warn(f"Labels that differ only in letter case are one: {merged}.", TableReadingWarning)
    return text.replace_strict(spellings["typed"], spellings["usual"], default=None)


def read_labels(column: pl.Series) -> np.ndarray:
    """[N] objects: whole numbers if all labels are, or else text; None where there is none."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    labels = column if column.dtype == pl.Boolean else _spelled_alike(column).cast(pl.String)
    if labels.dtype == pl.String:
        if not labels.has_nulls():  # Beside blanks, -1 is a class.
            labels = labels.set(labels == "-1", None)
        whole = labels.cast(pl.Int64, strict=False)
        labels = whole if whole.cast(pl.String).equals(labels) else labels  # 007 stays text.
    return np.array(labels.to_list(), object)
