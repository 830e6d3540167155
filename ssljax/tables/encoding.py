"""A whole table as features: choose each column's kind, read it, and join the results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ssljax.tables import categories, cells, pooling, quantities, texts
from ssljax.tables.cells import Notation
from ssljax.tables.features import Features, Learned
from ssljax.tables.frames import RECORD, Columns, find_column, has_names, read_columns
from ssljax.tables.kinds import CONSTANT, EMPTY, IGNORED, KINDS, LABELS, NO_WORDS
from ssljax.tables.leaks import GivenLabels, are_labels
from ssljax.tables.reading import read_again, read_table

_ENCODERS: dict[str, tuple[Callable[..., Learned], Callable[..., Features]]] = {
    "number": (quantities.learn_number, quantities.apply_number),
    "boolean": (categories.learn_category, categories.apply_category),
    "category": (categories.learn_category, categories.apply_category),
    "date": (quantities.learn_date, quantities.apply_date),
    "text": (texts.learn_text, texts.apply_text),
}
_POOL = "table_pool_"


def _given(decimal: str | None, day_first: bool | None) -> Notation:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be None, "." or ",", not {decimal!r}.')
    if day_first not in (None, True, False):
        raise ValueError(f"day_first must be None, True or False, not {day_first!r}.")
    return Notation(decimal, day_first)


@dataclass
class Encoder:
    """All that was learned of a table's columns.

    Attributes
    ----------
    readings
        For every column, its kind or why it was left out.
    learned
        For each column in use, in the order of their features, what its kind's ``learn`` gave,
        and its ``notation``.
    by_name
        False if the columns had no names.
    """

    readings: dict[str, str]
    learned: dict[str, Learned]
    pool: pooling.Pool
    by_name: bool

    def _matched(self, table: Any) -> Columns:
        """The table's columns that are in use, under the names that they had."""
        columns = read_columns(table)
        if not (self.by_name and has_names(table)):
            if len(columns) != len(self.readings):
                raise ValueError(
                    f"X has {len(columns)} features, but TableClassifier is expecting "
                    f"{len(self.readings)} features as input."
                )
            columns = dict(zip(self.readings, columns.values(), strict=True))
        return {name: columns[find_column(name, columns)].alias(name) for name in self.learned}

    def encode(self, table: Any, *, decimal: str | None, day_first: bool | None) -> np.ndarray:
        """[M, D] features of new rows."""
        given, parts = _given(decimal, day_first), []
        for name, column in self._matched(table).items():
            kind, learned = self.readings[name], self.learned[name]
            values = read_again(cells.cleaned(column), kind, Notation(**learned["notation"]), given)
            parts.append(_ENCODERS[kind][1](values, learned))
        return self.pool.join(parts)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Plain values and named arrays, as docs/columns.md describes them."""
        tensors = {_POOL + name: array for name, array in self.pool._asdict().items()}
        plain = {name: dict(learned) for name, learned in self.learned.items()}
        for number, learned in enumerate(plain.values()):
            for name in [name for name, value in learned.items() if isinstance(value, np.ndarray)]:
                tensors[f"table_{number}_{name}"] = learned.pop(name)
        return {"readings": self.readings, "learned": plain, "by_name": self.by_name}, tensors

    @classmethod
    def of_state(cls, fitted: dict[str, Any], tensors: dict[str, np.ndarray]) -> "Encoder":
        """The inverse of ``state``."""

        def under(prefix: str) -> dict[str, np.ndarray]:
            return {n.removeprefix(prefix): a for n, a in tensors.items() if n.startswith(prefix)}

        plain = fitted["learned"]
        learned = {name: plain[name] | under(f"table_{n}_") for n, name in enumerate(plain)}
        return cls(fitted["readings"], learned, pooling.Pool(**under(_POOL)), fitted["by_name"])


def _overruled(columns: Columns, ignore: Any, kinds: Any) -> dict[str, str]:
    """The readings that the user has chosen, and that of the command's record."""
    if not isinstance(kinds, Mapping | None) or any(k not in KINDS for k in (kinds or {}).values()):
        raise ValueError(f"kinds must map columns to some of {KINDS}, and is {kinds!r}.")
    ignored = [ignore] if isinstance(ignore, str | int) else () if ignore is None else ignore
    chosen = {name: "left out: earlier answers" for name in columns if RECORD.fullmatch(name)}
    chosen |= {find_column(name, columns): kind for name, kind in (kinds or {}).items()}
    return chosen | {find_column(name, columns): IGNORED for name in ignored}


def _learn_column(values: pl.Series, kind: str, *, is_chosen: bool) -> Learned | str:
    """What the kind's ``learn`` gives, or the reason to leave the column out."""
    if not values.count():
        return EMPTY
    if kind == "category":
        return categories.learn_category(values, is_chosen=is_chosen) or CONSTANT
    return CONSTANT if values.n_unique() == 1 else _ENCODERS[kind][0](values) or NO_WORDS


def learn(
    table: Any,
    *,
    ignore: Any,
    kinds: Any,
    decimal: str | None,
    day_first: bool | None,
    labels: GivenLabels | None = None,
) -> tuple[Encoder, np.ndarray]:
    """The encoder of a table, and its features [N, D]. ``labels`` only find their own column."""
    raw, given = read_columns(table), _given(decimal, day_first)
    chosen = _overruled(raw, ignore, kinds)
    readings, learned, parts, columns = dict.fromkeys(raw, IGNORED), {}, [], {}
    # By name, so that the order of the columns changes nothing.
    for name in sorted(raw, key=str.casefold) if has_names(table) else raw:
        if chosen.get(name) != IGNORED:
            column = cells.cleaned(raw[name])
            if labels is not None and name not in chosen and are_labels(column, labels):
                readings[name] = LABELS
            else:
                columns[name] = column
    categorical = {name for name in columns if raw[name].dtype in (pl.Categorical, pl.Enum)}
    for name, (kind, notation, values) in read_table(columns, chosen, categorical, given):
        found = _learn_column(values, kind, is_chosen=name in chosen) if kind in KINDS else kind
        readings[name] = found if isinstance(found, str) else kind
        if not isinstance(found, str):
            learned[name] = found | {"notation": notation._asdict()}
            parts.append(_ENCODERS[kind][1](values, found))
    columns.clear()  # The pooling needs the memory.
    if not parts:
        raise ValueError(
            f"No column is left to learn from: {dict(list(readings.items())[:10])}. Overrule a "
            "reading with kinds= (--kind)."
        )
    pool = pooling.learn(parts)
    return Encoder(readings, learned, pool, has_names(table)), pool.for_fit(parts)


def only_numbers(columns: Columns, decimal: str | None) -> np.ndarray:
    """The columns as they are, for a model that was fitted on numbers. A gap is NaN."""
    typed = {name: cells.cleaned(column).alias(name) for name, column in columns.items()}
    given = _given(decimal, None)
    return np.column_stack([read_again(one, "number", Notation(), given) for one in typed.values()])
