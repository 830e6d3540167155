"""Hashes of words, by which a model knows them again without holding them, and of a file."""

from collections.abc import Collection, Iterable
from hashlib import blake2b, sha256

import numpy as np


def hashes(words: Iterable[str]) -> np.ndarray:
    """[W] uint64. Saved models hold these, so the function is part of the format."""
    digests = b"".join(blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


def places_among(known: np.ndarray, words: Collection[str]) -> dict[str, int]:
    """The position of each word whose hash is ``known``."""
    places = {one: place for place, one in reversed(list(enumerate(known.tolist())))}
    pairs = zip(words, hashes(words).tolist(), strict=True)
    return {word: places[one] for word, one in pairs if one in places}


def hash_of(word: str) -> str:
    """One word's hash as text, or no text for no word."""
    return word and f"{hashes([word])[0]:016x}"


def digest(text: str, tensors: dict[str, np.ndarray]) -> str:
    """Of the text, and then of the tensors' bytes in the order of their names."""
    found = sha256(text.encode())
    for name in sorted(tensors):
        found.update(tensors[name].data)
    return found.hexdigest()
