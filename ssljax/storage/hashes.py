"""How a model knows a word or a category again without holding it."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def hashes(words: Iterable[str]) -> np.ndarray:
    """[W] uint64. Saved models hold these, so the function is part of the format."""
    digests = b"".join(blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


def hash_of(word: str) -> str:
    """One word's hash as text, or no text for no word."""
    return word and f"{hashes([word])[0]:016x}"
