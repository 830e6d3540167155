"""A cleaned column of free text as its place among topics. Only the words' hashes are kept."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ssljax.storage.hashes import hashes
from ssljax.tables import cells
from ssljax.tables.features import Features, Learned, no_features, places_among, warn_of_unseen
from ssljax.tables.kinds import SIGNS

_MOST_WORDS, _MOST_TEXTS, _N_TOPICS = 4096, 20_000, 24
_N_ALONE = 8  # Of the topics. A classifier can pick out one that tells, only if it stands alone.
_WORD = rf"[{SIGNS}]|[\p{{L}}\p{{N}}--\d{SIGNS}][\p{{L}}\p{{N}}--{SIGNS}]+"
_BLOCK = 50_000


def _words(text: pl.Series) -> pl.DataFrame:
    """Each ``word`` of each ``row``, as often as it occurs."""
    words = text.str.extract_all(_WORD).to_frame("word").with_row_index("row")
    return words.explode("word").drop_nulls()


def _weighted(text: pl.Series, learned: Learned) -> tuple[Any, np.ndarray]:
    """[N, W] of length 1, from the known words' rarity; and which texts have few such words."""
    blocks, are_strange = [], []
    for start in range(0, len(text), _BLOCK):
        block = text.slice(start, _BLOCK)
        words = _words(block)
        found = places_among(learned["words"], words["word"].unique().to_list())
        columns = words["word"].replace_strict(found, default=None, return_dtype=pl.UInt32)
        known = words.with_columns(columns).drop_nulls()
        places = known["row"].to_numpy(), known["word"].to_numpy()
        shape = len(block), len(learned["words"])
        rows = sparse.csr_array((np.ones(len(known), np.float32), places), shape)
        rows.data = learned["rarity"][rows.indices]
        blocks.append(normalize(rows))
        n_words = np.bincount(words["row"].to_numpy(), minlength=len(block))
        are_strange.append(3 * np.bincount(places[0], minlength=len(block)) < n_words)
    return sparse.vstack(blocks, "csr"), np.concatenate(are_strange)


def learn_text(typed: pl.Series) -> Learned:
    """Latent semantic analysis: the leading axes of the texts' weighted words."""
    text = cells.folded(typed)
    texts = text.drop_nulls().sort()
    texts = texts.gather_every(-(-len(texts) // _MOST_TEXTS) or 1)
    found = _words(texts)
    counts = found.unique()["word"].value_counts()
    counts = counts.filter(pl.col("count").is_between(2, len(text) - 1))
    counts = counts.sort("count", "word", descending=[True, False]).head(_MOST_WORDS)
    if counts.is_empty():
        return {}
    rarity = np.log1p(len(texts) / counts["count"].to_numpy()).astype(np.float32)
    learned: Learned = {"words": hashes(counts["word"]), "rarity": rarity}
    rows, are_strange = _weighted(texts, learned)
    topics = randomized_svd(rows, min(_N_TOPICS, *rows.shape), random_state=0)[2].T
    topics = topics[:, np.argsort(-(rows @ topics).var(axis=0).round(6), kind="stable")]
    places = rows @ topics
    spread = max(np.sqrt(places.var(axis=0).sum()), 1e-3)
    # Texts of few forms have fewer topics than this. Standardising would blow up the rest.
    n_alone = int(np.sum(places.std(axis=0)[:_N_ALONE] > 0.1 * spread))
    learned |= {"topics": topics / spread, "center": places.mean(axis=0) / spread}
    unseen = float(are_strange.mean())
    return learned | {"has_gaps": text.has_nulls(), "n_alone": n_alone, "unseen": unseen}


def apply_text(typed: pl.Series, learned: Learned) -> Features:
    """The text's place on those axes, or their centre if none of its words is known."""
    text = cells.folded(typed)
    rows, are_strange = _weighted(text, learned)
    warn_of_unseen(typed.filter(are_strange), text.count(), learned, "mostly words")
    places = rows @ learned["topics"]
    places[np.diff(rows.indptr) == 0] = learned["center"]
    gaps = text.is_null().to_numpy()[:, None] if learned["has_gaps"] else no_features(text)
    alone, pooled = np.hsplit(places, [learned["n_alone"]])
    return Features(alone, np.hstack([pooled, gaps]))
