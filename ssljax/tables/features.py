"""One column's values as features, in which whole columns vary about equally.

Each kind has a ``learn`` that gives plain values and arrays, and an ``apply`` that needs no more.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ssljax.tables.kinds import SIGNS

Learned = dict[str, Any]

_MOST_CATEGORIES = 100
_HOT = 3**0.5  # A category of two even values then has a variance of 1.5, and none has over 3.
_MOST_WORDS, _MOST_TEXTS, _N_TOPICS = 4096, 20_000, 24
_N_ALONE = 8  # Of the topics. A classifier can pick out one that tells, only if it stands alone.
_WORD = rf"[{SIGNS}]|[^\W\d_{SIGNS}][^\W_{SIGNS}]+"


class Features(NamedTuple):
    """Those that the estimator also gets as they are [N, A], and those it gets only pooled."""

    alone: np.ndarray
    pooled: Any
    slips: np.ndarray | None = None  # [N, A]: True where a number seems mistyped, or a code.


def nothing(values: pl.Series) -> np.ndarray:
    """[N, 0]: no features."""
    return np.empty((len(values), 0), np.float32)


def _keys(text: pl.Series) -> pl.Series:
    return text.str.strip_chars_end(".").fill_null("")


def learn_category(text: pl.Series) -> Learned:
    """The commonest values, and the features of any other. A gap is a value too."""
    counts = _keys(text).alias("value").value_counts()
    common = counts.sort("count", "value", descending=[True, False]).head(_MOST_CATEGORIES)
    # Where no row had all zeros, they would be far from every row. The mean favours none.
    shares = common["count"].to_numpy() / len(text) * (len(common) == len(counts))
    return {"values": common["value"].to_list(), "other": shares.astype(np.float32)}


def apply_category(text: pl.Series, learned: Learned) -> Features:
    """One-hot."""
    values = learned["values"]
    codes = _keys(text).replace_strict(values, range(len(values)), default=len(values))
    rows = np.vstack([np.eye(len(values), dtype=np.float32), learned["other"]])
    return Features(nothing(text), sparse.csr_array(_HOT * rows)[codes.to_numpy()])


def _word_counts(text: pl.Series, words: list[str]) -> Any:
    counter = CountVectorizer(
        lowercase=False, token_pattern=_WORD, vocabulary=words, binary=True, dtype=np.float32
    )
    return counter.transform(text.fill_null("").to_list())


def learn_text(text: pl.Series) -> Learned:
    """Latent semantic analysis: the leading axes of the texts' weighted words."""
    texts = text.drop_nulls().sort()
    texts = texts.gather_every(-(-len(texts) // _MOST_TEXTS))
    found = texts.str.extract_all(_WORD).list.unique().explode().drop_nulls().alias("word")
    counts = found.value_counts().filter(pl.col("count").is_between(2, len(text) - 1))
    counts = counts.sort("count", "word", descending=[True, False]).head(_MOST_WORDS)
    if counts.is_empty():
        return {}
    words = counts["word"].to_list()
    rarity = np.log1p(len(texts) / counts["count"].to_numpy()).astype(np.float32)
    rows = normalize(_word_counts(texts, words) * sparse.diags(rarity))
    topics = randomized_svd(rows, min(_N_TOPICS, *rows.shape), random_state=0)[2].T
    topics = topics[:, np.argsort(-(rows @ topics).var(axis=0).round(6), kind="stable")]
    places = rows @ topics
    spread = max(np.sqrt(places.var(axis=0).sum()), 1e-3)
    # Texts of few forms have fewer topics than this. Standardising would blow up the rest.
    n_alone = int(np.sum(places.std(axis=0)[:_N_ALONE] > 0.1 * spread))
    topics, center = topics / spread, places.mean(axis=0) / spread
    arrays = {"rarity": rarity, "topics": topics, "center": center}
    return {"words": words, "has_gaps": text.has_nulls(), "n_alone": n_alone} | arrays


def apply_text(text: pl.Series, learned: Learned) -> Features:
    """The text's place on those axes, or their centre if none of its words is known."""
    rows = normalize(_word_counts(text, learned["words"]) * sparse.diags(learned["rarity"]))
    places = rows @ learned["topics"]
    places[rows.getnnz(axis=1) == 0] = learned["center"]
    gaps = text.is_null().to_numpy()[:, None] if learned["has_gaps"] else nothing(text)
    alone, pooled = np.hsplit(places, [learned.get("n_alone", 0)])
    return Features(alone, np.hstack([pooled, gaps]))
