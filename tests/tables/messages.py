"""Made-up messages of two topics, and an encoder that needs no download."""

import numpy as np

N = 240
TRUTH = np.arange(N) % 2
Y = np.where(np.arange(N) < 12, TRUTH, -1)
ENGLISH = "money price bill pay loan fee", "water rain river sea wet flood", "my the is very now"


def messages(first, second, common, space=" ", seed=0):
    rng, own = np.random.default_rng(seed), [first.split(), second.split()]
    return [
        space.join(rng.permutation([*rng.choice(own[c], 3), *rng.choice(common.split(), 3)]))
        for c in TRUTH
    ]


def error(model):
    return np.mean(model.transduction_ != TRUTH)


class Counter:
    """Counts the English words, and remembers what it was given."""

    def __init__(self):
        self.batches = []

    @property
    def seen(self):
        return sorted(text for batch in self.batches for text in batch)

    def encode(self, texts):
        self.batches.append(texts)
        return [[text.count(word) for word in " ".join(ENGLISH).split()] for text in texts]
