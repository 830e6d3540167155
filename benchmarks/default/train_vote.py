"""Rebuild the weights of AutoClassifier's vote, and those of each fold for cross-validation.

    python -m benchmarks.default.train_vote --data DIR --out FOLDER

FOLDER/all.safetensors is what ships, as ssljax/auto/vote.safetensors.
"""

import argparse
import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from benchmarks.default import learning, tasks
from benchmarks.default.learning import Record
from benchmarks.default.made_up import Data, coarse, made_up, shuffled, with_rare_classes
from ssljax.auto import features, method, prepare, vote
from ssljax.auto.first_round import deal, first_round
from ssljax.inputs.distinct import DistinctRows
from ssljax.inputs.repeats import first_copies
from ssljax.inputs.seeds import key_of
from ssljax.runtime.stages import in_stages

# By kind of source: the variants of each set, and the kind's share of the training.
KINDS = {
    "tables": (5, 0.43),
    "embeddings": (10, 0.12),
    "uci": (4, 0.11),
    "made up": (1, 0.2),
    "rare": (1, 0.07),
    "noise": (1, 0.03),
    "coarse": (1, 0.04),
}
# The kinds that need no file: what draws a set, and how many are drawn.
MADE_UP = {
    "made up": (made_up, 300),
    "rare": (with_rare_classes, 120),
    "noise": (shuffled, 120),
    "coarse": (coarse, 80),
}
N_SHEETS = {"tables": 2, "uci": 3}  # The variants of each set whose class is another column.


def variants(sets: dict[str, Data | None], seed: int) -> Iterator[tuple[str, Data, list]]:
    """Each variant's source, its rows and their classes, and its label sets. None is made up."""
    for name, data in sets.items():
        rng, kind = tasks.generator(seed, name), name.split("/")[0]
        for number in range(KINDS[kind][0]):
            drawn = tasks.variant(rng, *data, whole=number == 0) if data else MADE_UP[kind][0](rng)
            if task := tasks.usable(*drawn):
                # With fewer labels than this, nothing could tell noise from signal.
                fewest = 5 * (task[1].max() + 1) * (kind == "noise")
                label_sets = tasks.label_sets(rng, task[1])
                yield name, task, [y for y in label_sets if np.sum(y >= 0) >= fewest]
        for _ in range(N_SHEETS.get(kind, 0)):
            if task := tasks.usable(*tasks.sheet(rng, *data)):
                yield name, task, list(tasks.label_sets(rng, task[1], mostly_random=True))


def record(
    source: str, prepared, truth: np.ndarray, y: np.ndarray, first: vote.Network | None
) -> Record:
    """The vote's inputs from the first round or, given the ``first`` vote's network, from both.

    ``truth`` holds the classes of the sample's random rows.
    """
    with in_stages():
        labelled = deal(prepared.placed, y, y.max() + 1, int(np.sum(y >= 0)))[0]
        if first is None:
            experts = first_round(prepared.graphs, labelled)
        else:
            experts = method.both_rounds(prepared, labelled, labelled.shares, first)[0]
        inputs = features.of_experts(experts, labelled, prepared)
    inputs = dataclasses.replace(inputs, scores=inputs.scores.astype(np.float16))
    hidden = np.where(y[prepared.sample.rows[: len(truth)]] < 0, truth, -1)
    return Record(source, inputs, hidden, labelled.labels.T, prepared.sample)


def prepared_variants(sets: dict[str, Data | None], seed: int) -> Iterator[tuple]:
    """The arguments of ``record``, for each label set. Copies are merged as an estimator does."""
    for name, (X, truth), label_sets in variants(sets, seed):
        distinct = DistinctRows.of(X, first_copies(X), None, {}, merge=True)
        counts = np.bincount(distinct.place)
        with in_stages():
            prepared = prepare(
                key_of(seed), distinct.rows, counts=counts if np.ptp(counts) else None
            )
        rows = prepared.sample.rows[: prepared.sample.n_random]
        # Copies may differ in class, so a row is scored as a random one of its own.
        copy = np.cumsum(counts)[rows] - 1 - np.random.default_rng(seed).integers(counts[rows])
        merged = [
            y
            for y in map(distinct.labels, label_sets)
            if np.isin(truth, y).all() and np.any(y[rows] < 0)
        ]
        yield name, prepared, truth[np.argsort(distinct.place)[copy]], merged


def records_of(prepared: Iterable[tuple], first: vote.Network | None) -> list[Record]:
    return [record(*task, y, first) for *task, label_sets in prepared for y in label_sets]


def chances(records: list[Record], left_out: set[str]) -> np.ndarray:
    """How often each record is drawn: the kinds in their shares, and a kind's tasks alike."""
    kinds = [None if one.source in left_out else one.source.split("/")[0] for one in records]
    counts = Counter(kinds)
    return np.array([KINDS[kind][1] / counts[kind] if kind else 0 for kind in kinds])


def outcome(one: Record, network: vote.Network) -> tuple[np.ndarray, float]:
    """A task's features for the error, and that error, for the member that never saw its set."""
    member = learning.outsider(one)
    network = {name: x if "range" in name else x[member, None] for name, x in network.items()}
    inputs = dataclasses.replace(one.inputs, scores=one.inputs.scores.astype(np.float32))
    with in_stages():
        decided = vote.decide(network, inputs)
        logits, held_out = decided.logits(inputs.scores), decided.held_out(inputs)
        signs = features.of_outcome(
            inputs, decided.weights, logits, held_out, one.labels, one.sample
        )
    answers = logits.argmax(axis=0)[: len(one.truth)]
    return signs, np.mean((answers != one.truth)[one.truth >= 0])


def networks(
    records: list[Record], buckets: list, left_out: set[str], seed: int
) -> dict[str, vote.Network]:
    """The second vote and the error's network, from all sets but those ``left_out``."""
    own = chances(records, left_out)
    second = learning.train_vote(records, buckets, own, seed)
    signs, errors = map(np.array, zip(*(outcome(one, second) for one in records), strict=True))
    n_task = len(records[0].inputs.task)
    return {"second": second, "error": learning.train_error(signs, n_task, errors, own, seed)}


def save(networks: dict[str, vote.Network], path: Path) -> None:
    parts = {f"{name}/{part}": x for name, own in networks.items() for part, x in own.items()}
    save_file({name: np.ascontiguousarray(x, np.float32) for name, x in parts.items()}, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds tables/, embeddings/, uci/ and extra/")
    parser.add_argument("--out", type=Path, help="the folder for the weights")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="check that tasks can be recorded")
    args = parser.parse_args()
    if args.quick:
        sets = {f"{kind}/0": None for kind in MADE_UP}
        found = records_of(prepared_variants(sets, 0), vote.networks()["first"])
        print([round(float(outcome(one, vote.networks()["second"])[1]), 3) for one in found])
        return
    if not (args.data and args.out):
        parser.error("give --data and --out, or --quick")
    args.out.mkdir(parents=True, exist_ok=True)

    # The first vote shapes every later input. It sees no judged set, so it serves all folds.
    drawn = {f"{kind}/{n}": None for kind, (_, count) in MADE_UP.items() for n in range(count)}
    prepared = list(prepared_variants(tasks.other_sets(args.data) | drawn, args.seed))
    records = records_of(((*task, label_sets[::2]) for *task, label_sets in prepared), None)
    buckets = learning.stacked(records, args.seed)
    first = learning.train_vote(records, buckets, chances(records, set()), args.seed)

    judged = tasks.judged_sets(args.data)
    records = records_of(prepared_variants(judged, args.seed), first) + records_of(prepared, first)
    buckets, fold_of = learning.stacked(records, args.seed), tasks.folds(list(judged))
    for fold in (None, *range(tasks.N_FOLDS)):
        left_out = {name for name, own in fold_of.items() if own == fold}
        found = networks(records, buckets, left_out, args.seed)
        name = "all" if fold is None else f"fold_{fold}"
        save({"first": first} | found, args.out / f"{name}.safetensors")
        print(
            f"{name}: trained on {len(records)} tasks, less those of {len(left_out)} sets",
            flush=True,
        )


if __name__ == "__main__":
    main()
