"""A spelled column of categories as one-hot features. Only the values' hashes are kept."""

import numpy as np
import polars as pl
from scipy import sparse

from ssljax.exceptions import TableReadingWarning, warn
from ssljax.storage.hashes import hashes
from ssljax.tables import cells
from ssljax.tables.features import Features, Learned, nothing, places_among, warn_of_unseen

_MOST_CATEGORIES = 100
_CODE = r"^0*(\d+)$"
_HOT = 3**0.5  # A category of two even values then has a variance of 1.5, and none has over 3.


def _spellings(text: pl.Series) -> pl.DataFrame:
    """Each distinct ``cell``, its ``count``, its ``spelling``, and the ``key`` that folds it."""
    counts = text.fill_null("").alias("cell").value_counts()
    spelling, key = counts["cell"], cells.folded(counts["cell"]).fill_null("")
    key = key.str.replace(r"^(-?\d+\.\d{3})0$", "$1")  # As ``frames`` writes a number among words.
    return counts.with_columns(
        spelling=spelling.str.strip_chars_end("."), key=key.str.strip_chars_end(".")
    )


def _keys_of_several(table: pl.DataFrame, name: str, *, is_chosen: bool) -> list[str]:
    """The keys whose spellings are different categories, as AA and Aa are, and Cat and CAT not."""
    filled = table.filter(pl.col("key") != "")
    counts = filled.group_by("key", "spelling").agg(pl.sum("count"))
    is_common = (pl.col("count") >= 3) & (pl.col("count") >= 0.05 * pl.sum("count").over("key"))
    common = counts.filter(is_common).group_by("key").agg(pl.col("spelling").sort())
    several = dict(common.filter(pl.col("spelling").list.len() > 1).sort("key").iter_rows())
    if is_chosen or filled["key"].n_unique() == 1:  # Else nothing would be left of the column.
        return list(several)
    pairs = [key for key in several if key[::2] == key[1::2]]  # No word is spelled so.
    if codes := [several[key] for key in several if len(key) <= 2 and key not in pairs]:
        warn(
            f"Column {name!r}: {codes[0]} are read as one category. If letter case tells them "
            f'apart, give kinds={{{name!r}: "category"}} (--kind).',
            TableReadingWarning,
        )
    return pairs


def _is_na_a_name(table: pl.DataFrame, *, is_chosen: bool) -> bool:
    """It is among codes such as EU, or where the column has another way to write a gap."""
    gaps, names = (table.filter((pl.col("key") == "") == side)["cell"] for side in (True, False))
    n_others = (gaps.str.to_lowercase() != "na").sum()
    are_codes = names.str.contains(r"^\p{Lu}{2,}$").all()
    return are_codes or n_others == 1 or (is_chosen and n_others > 0)


def learn_category(text: pl.Series, *, is_chosen: bool = False) -> Learned:
    """The commonest values, and the features of any other. A gap is a value too."""
    table = _spellings(text)
    is_apart = pl.col("key").is_in(_keys_of_several(table, text.name, is_chosen=is_chosen))
    if _is_na_a_name(table, is_chosen=is_chosen):
        is_apart |= pl.col("cell").is_in(["NA", "Na"])
    value = pl.when(is_apart).then("spelling").otherwise("key").alias("value")
    counts = table.group_by(value).agg(pl.sum("count"))
    if len(counts) == 1:
        return {}
    common = counts.sort("count", "value", descending=[True, False]).head(_MOST_CATEGORIES)
    # Where no row had all zeros, they would be far from every row. The mean favours none.
    shares = common["count"].to_numpy() / len(text) * (len(common) == len(counts))
    # After Good and Turing, new values come about as often as those that only just got a place.
    least = 1 if len(common) == len(counts) else common["count"][-1] + 1
    n_filled = counts.filter(pl.col("value") != "")["count"].sum()
    n_known = common.filter(pl.col("value") != "", pl.col("count") > least)["count"].sum()
    arrays = {"values": hashes(common["value"]), "other": shares.astype(np.float32)}
    zeros_count = counts["value"].str.extract(_CODE).drop_nulls().is_duplicated().any()  # 07 and 7
    return arrays | {"unseen": 1 - int(n_known) / int(n_filled), "zeros_count": zeros_count}


def _with_other_zeros(keys: pl.Series, known: np.ndarray) -> pl.Series:
    """The places of codes such as 02139, from which a spreadsheet has taken the zeros."""
    bare = keys.str.extract(_CODE)
    places = (places_among(known, "0" * n_zeros + bare) for n_zeros in range(8))
    return pl.select(pl.coalesce(places)).to_series()


def apply_category(text: pl.Series, learned: Learned) -> Features:
    """One-hot."""
    known, table = learned["values"], _spellings(text)
    places = places_among(known, table["spelling"]).fill_null(places_among(known, table["key"]))
    if places.has_nulls() and not learned["zeros_count"]:
        mended = _with_other_zeros(table["key"].set(places.is_not_null(), None), known)
        if len(changed := table["cell"].filter(mended.is_not_null())):
            warn(
                f"Column {text.name!r}: codes such as {changed.min()!r} differ only in their "
                "leading zeros from those that the model knows, and are read as those.",
                TableReadingWarning,
            )
        places = places.fill_null(mended)
    codes = text.fill_null("").replace_strict(table["cell"], places.fill_null(len(known)))
    is_filled = text.is_in(table.filter(pl.col("key") != "")["cell"].implode()).fill_null(False)
    unseen = text.filter(is_filled & (codes == len(known)))
    warn_of_unseen(unseen, int(is_filled.sum()), learned, "categories")
    rows = np.vstack([np.eye(len(known), dtype=np.float32), learned["other"]])
    return Features(nothing(text), sparse.csr_array(_HOT * rows)[codes.to_numpy()])
