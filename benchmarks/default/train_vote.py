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
from benchmarks.default.made_up import Data, made_up
from ssljax.auto import clues, method, prepare, vote
from ssljax.auto.first_round import deal, first_round
from ssljax.inputs.seeds import key_of
from ssljax.runtime.running import in_stages

# By kind of source: the variants of each set, and the kind's share of the training.
KINDS = {"tables": (5, 0.5), "embeddings": (10, 0.13), "uci": (4, 0.12), "made up": (1, 0.25)}
N_MADE_UP = 300
N_SHEETS = {"tables": 2, "uci": 3}  # The variants of each set whose class is another column.


def variants(sets: dict[str, Data | None], seed: int) -> Iterator[tuple[str, Data, list]]:
    """Each variant's source, its rows and their classes, and its label sets. None is made up."""
    for name, data in sets.items():
        rng = tasks.generator(seed, name)
        for number in range(KINDS[name.split("/")[0]][0]):
            drawn = made_up(rng) if data is None else tasks.variant(rng, *data, whole=number == 0)
            if task := tasks.usable(*drawn):
                yield name, task, list(tasks.label_sets(rng, task[1]))
        for _ in range(N_SHEETS.get(name.split("/")[0], 0)):
            if data is not None and (task := tasks.usable(*tasks.sheet(rng, *data))):
                yield name, task, list(tasks.label_sets(rng, task[1], mostly_random=True))


def record(
    source: str, prepared, truth: np.ndarray, y: np.ndarray, first: vote.Network | None
) -> Record:
    """The ballot of the first round or, given the ``first`` vote's network, that of both."""
    with in_stages():
        labelled = deal(prepared.placed, y, truth.max() + 1, int(np.sum(y >= 0)))[0]
        if first is None:
            experts = first_round(prepared.graphs, labelled)
        else:
            experts = method.both_rounds(prepared, labelled, labelled.shares, first)[0]
        ballot = clues.ballot(experts, labelled, prepared)
    ballot = dataclasses.replace(ballot, scores=ballot.scores.astype(np.float16))
    hidden = np.where(y < 0, truth, -1)[prepared.sample.rows[: prepared.sample.n_random]]
    return Record(source, ballot, hidden, labelled.labels.T, prepared.sample)


def prepared_variants(sets: dict[str, Data | None], seed: int) -> Iterator[tuple]:
    for name, (X, truth), label_sets in variants(sets, seed):
        with in_stages():
            prepared = prepare(key_of(seed), X)
        yield name, prepared, truth, label_sets


def records_of(prepared: Iterable[tuple], first: vote.Network | None) -> list[Record]:
    return [record(*task, y, first) for *task, label_sets in prepared for y in label_sets]


def chances(records: list[Record], left_out: set[str]) -> np.ndarray:
    """How often each record is drawn: the kinds in their shares, and a kind's tasks alike."""
    kinds = [None if one.source in left_out else one.source.split("/")[0] for one in records]
    counts = Counter(kinds)
    return np.array([KINDS[kind][1] / counts[kind] if kind else 0 for kind in kinds])


def outcome(one: Record, network: vote.Network) -> tuple[np.ndarray, float]:
    """The clues to the error on a task, and that error, for the member that never saw its set."""
    member = learning.outsider(one)
    network = {name: x if "range" in name else x[member, None] for name, x in network.items()}
    ballot = dataclasses.replace(one.ballot, scores=one.ballot.scores.astype(np.float32))
    with in_stages():
        decided = vote.decide(network, ballot)
        logits, held_out = decided.logits(ballot.scores), decided.held_out(ballot)
        signs = clues.of_outcome(ballot, decided.weights, logits, held_out, one.labels, one.sample)
    answers = logits.argmax(axis=0)[: len(one.truth)]
    return signs, np.mean((answers != one.truth)[one.truth >= 0])


def networks(
    records: list[Record], buckets: list, left_out: set[str], seed: int
) -> dict[str, vote.Network]:
    """The second vote and the error's network, from all sets but those ``left_out``."""
    own = chances(records, left_out)
    second = learning.train_vote(records, buckets, own, seed)
    signs, errors = map(np.array, zip(*(outcome(one, second) for one in records), strict=True))
    n_task = len(records[0].ballot.task)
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
        found = records_of(prepared_variants({"made up/0": None}, 0), vote.networks()["first"])
        print([round(float(outcome(one, vote.networks()["second"])[1]), 3) for one in found])
        return
    if not (args.data and args.out):
        parser.error("give --data and --out, or --quick")
    args.out.mkdir(parents=True, exist_ok=True)

    # The first vote shapes every later ballot. It sees no judged set, so it serves all folds.
    others = tasks.other_sets(args.data) | {f"made up/{n}": None for n in range(N_MADE_UP)}
    prepared = list(prepared_variants(others, args.seed))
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
