"""English texts rewritten word by word in other scripts, so that only the writing differs."""

import re
from collections.abc import Sequence

import numpy as np


def _span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


# Each script's letters, the marks that may follow one, a word's most syllables, and its space.
SCRIPTS = {
    "Latin": ("bcdfghklmnprstvw", "aeiou", 4, " "),
    "Cyrillic": ("бвгджзклмнпрстфх", "аеиоуя", 4, " "),
    "Arabic": (_span(0x628, 0x63A) + _span(0x641, 0x64A), "", 6, " "),
    "Devanagari": (_span(0x915, 0x928), _span(0x93E, 0x942) + "ेो", 4, " "),
    "Tamil": ("கஙசஞடணதநபமயரலவழளறன", "ாிீுூெே்", 4, " "),
    "Hangul": (_span(0xAC00, 0xD7A3)[::23], "", 3, " "),
    "Thai": (_span(0xE01, 0xE2E), "ัิีึืุู่้", 4, ""),
    "Khmer": (_span(0x1780, 0x17A2), _span(0x17B6, 0x17C5), 4, ""),
    "Chinese": (_span(0x4E00, 0x9FA5)[::9], "", 2, ""),
}


def rewritten(texts: Sequence[str], script: str) -> list[str]:
    """Each English word becomes a made-up one, the same wherever it occurs."""
    letters, marks, most, space = SCRIPTS[script]
    rng, words = np.random.default_rng(0), [re.findall(r"\w+", text.lower()) for text in texts]

    def made_up() -> str:
        syllables = range(rng.integers(most // 2 + 1, most + 1))
        parts = (one for _ in syllables for one in (letters, marks) if one)
        return "".join(part[rng.integers(len(part))] for part in parts)

    lexicon = {word: made_up() for word in sorted({word for one in words for word in one})}
    return [space.join(map(lexicon.get, one)) for one in words]
