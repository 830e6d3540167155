"""The states of a fitted ``TableClassifier``, which began with format 2."""

from typing import Any

import numpy as np

from ssljax.storage.hashes import hash_of, hashes


def _visible(values: list[str]) -> list[str]:
    """Categories as cells are now spelled. One that already stands so keeps its place."""
    import polars as pl

    text = pl.Series(values, dtype=pl.String)
    text = text.str.replace_all(r"[\p{Default_Ignorable_Code_Point}\p{Cc}--\p{Join_Control}\s]", "")
    joiners = r"(^|[[:ascii:]])\p{Join_Control}+|\p{Join_Control}+([[:ascii:]]|$)"
    text = text.str.replace_all(joiners, "$1$2").str.normalize("NFKC").str.strip_chars()
    text = text.str.replace_all("  +", " ").str.strip_chars_end(".")
    return [old if new in values else new for old, new in zip(values, text, strict=True)]


def to_format_3(state: dict[str, Any]) -> dict[str, Any]:
    """Hash the words, and give each column the notation that format 2 kept for the whole table."""
    fitted, tensors, columns = dict(state["fitted"]), dict(state["tensors"]), {}
    # Its centres were learned with years of two digits in 1970 to 2069, so they stay there.
    notation = {name: fitted.pop(name) for name in ("decimal", "day_first")} | {"last_year": 2069}
    for number, (name, old) in enumerate(fitted["learned"].items()):
        columns[name] = learned = dict(old)
        learned["notation"] = notation | {"unit": hash_of(learned.pop("unit"))}
        # It did not count how often a cell is new, unless it knew all of a column's categories.
        if "values" in learned:
            codes = [value.lstrip("0") for value in learned["values"] if value.isdecimal()]
            learned["zeros_count"] = len(set(codes)) < len(codes)
            tensors[f"table_{number}_values"] = hashes(_visible(learned.pop("values")))
            learned["unseen"] = 0.0 if np.any(tensors[f"table_{number}_other"]) else 0.8
        if "words" in learned:
            tensors[f"table_{number}_words"] = hashes(learned.pop("words"))
            learned |= {"unseen": 0.5, "n_alone": learned.get("n_alone", 0)}
        # It learned with wild cells as gaps, and with scores clipped at 8.
        if "fences" in learned:
            learned |= {"valid": learned["fences"], "fences": [], "slips": [], "bend": [8.0, 0.0]}
    return state | {"fitted": fitted | {"learned": columns, "label_name": None}, "tensors": tensors}


def to_format_4(state: dict[str, Any]) -> dict[str, Any]:
    """It took no logarithms. A notation's defaults are its reading of words: 45% is 45."""
    columns = {}
    for number, (name, old) in enumerate(state["fitted"]["learned"].items()):
        columns[name] = old | ({"log_unit": None} if "fences" in old else {})
        if (values := state["tensors"].get(f"table_{number}_values")) is not None:
            # Of over 100 values it kept the commonest, among which a gap need not be.
            is_whole = np.any(state["tensors"][f"table_{number}_other"])
            columns[name]["has_gaps"] = bool(not is_whole or hashes([""])[0] in values)
    return state | {"fitted": state["fitted"] | {"learned": columns}}
