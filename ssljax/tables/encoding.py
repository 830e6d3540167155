"""A whole table as features: choose each column's kind, read it, and join the results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ssljax.exceptions import TableReadingWarning, warn
from ssljax.tables import cells, features, pooling, quantities
from ssljax.tables.cells import Habits
from ssljax.tables.features import Learned
from ssljax.tables.frames import Columns, find_column, has_names, read_columns
from ssljax.tables.kinds import CONSTANT, EMPTY, IGNORED, KINDS, NO_WORDS, kind_of

_ENCODERS = {
    "number": (quantities.learn_number, quantities.apply_number),
    "boolean": (features.learn_category, features.apply_category),
    "category": (features.learn_category, features.apply_category),
    "date": (quantities.learn_date, quantities.apply_date),
    "text": (features.learn_text, features.apply_text),
}
_POOL = "table_pool_"


def _values(column: pl.Series, kind: str, habits: Habits, unit: str) -> pl.Series:
    """A tidy column as the values of its kind, with a warning of any that were lost."""
    if kind == "number" and column.dtype == pl.Float64:
        return column
    if kind == "date" and column.dtype.is_temporal():
        return column.dt.epoch("ms") / 1000
    text = cells.as_text(column)
    if kind in ("category", "text"):
        return text
    if kind == "number":
        values = cells.numbers(text, habits, unit)
    else:
        values = cells.instants(text, habits) if kind == "date" else cells.booleans(text)
    unread = text.filter(values.is_null())
    if len(lost := unread.filter(cells.with_value(unread))):
        warn(
            f"Column {column.name!r} is read as {kind}s, so {len(lost):,} of its cells, such as "
            f"{lost.min()!r}, are gaps. Correct them, or overrule that with kinds= (--kind).",
            TableReadingWarning,
        )
    return values


def _habits(columns: Iterable[pl.Series], decimal: str | None, day_first: bool | None) -> Habits:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be None, "." or ",", not {decimal!r}.')
    if day_first not in (None, True, False):
        raise ValueError(f"day_first must be None, True or False, not {day_first!r}.")
    return Habits(decimal, day_first).otherwise(cells.habits_of(columns))


@dataclass
class Encoder:
    """All that was learned of a table's columns.

    Attributes
    ----------
    readings
        For every column, its kind or why it was left out.
    learned
        For each column in use, in the order of their features, what its kind's ``learn`` gave.
    by_name
        False if the columns had no names.
    """

    readings: dict[str, str]
    learned: dict[str, Learned]
    pool: pooling.Pool
    habits: Habits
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
        columns = {name: cells.tidy(column) for name, column in self._matched(table).items()}
        habits = _habits(columns.values(), decimal, day_first).otherwise(self.habits)
        parts = []
        for name, learned in self.learned.items():
            values = _values(columns[name], self.readings[name], habits, learned["unit"])
            parts.append(_ENCODERS[self.readings[name]][1](values, learned))
        return self.pool.join(parts)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Plain values and named arrays, as docs/tables.md describes them."""
        tensors = {_POOL + name: array for name, array in self.pool._asdict().items()}
        plain = {name: dict(learned) for name, learned in self.learned.items()}
        for number, learned in enumerate(plain.values()):
            for name in [name for name, value in learned.items() if isinstance(value, np.ndarray)]:
                tensors[f"table_{number}_{name}"] = learned.pop(name)
        fitted = {"readings": self.readings, "learned": plain, "by_name": self.by_name}
        return fitted | self.habits._asdict(), tensors

    @classmethod
    def of_state(cls, fitted: dict[str, Any], tensors: dict[str, np.ndarray]) -> "Encoder":
        """The inverse of ``state``."""

        def under(prefix: str) -> dict[str, np.ndarray]:
            return {n.removeprefix(prefix): a for n, a in tensors.items() if n.startswith(prefix)}

        plain = fitted["learned"]
        learned = {name: plain[name] | under(f"table_{n}_") for n, name in enumerate(plain)}
        habits = Habits(fitted["decimal"], fitted["day_first"])
        return cls(
            fitted["readings"], learned, pooling.Pool(**under(_POOL)), habits, fitted["by_name"]
        )


def _overruled(columns: Columns, ignore: Any, kinds: Any) -> dict[str, str]:
    """The readings that the user has chosen."""
    if not isinstance(kinds, Mapping | None) or any(k not in KINDS for k in (kinds or {}).values()):
        raise ValueError(f"kinds must map columns to some of {KINDS}, and is {kinds!r}.")
    ignored = [ignore] if isinstance(ignore, str | int) else () if ignore is None else ignore
    chosen = {find_column(name, columns): kind for name, kind in (kinds or {}).items()}
    return chosen | {find_column(name, columns): IGNORED for name in ignored}


def learn(
    table: Any, *, ignore: Any, kinds: Any, decimal: str | None, day_first: bool | None
) -> tuple[Encoder, np.ndarray]:
    """The encoder of a table, and the table's features [N, D]."""
    raw = read_columns(table)
    chosen = _overruled(raw, ignore, kinds)
    columns = {name: cells.tidy(raw[name]) for name in raw if chosen.get(name) != IGNORED}
    habits = _habits(columns.values(), decimal, day_first)
    readings, learned, parts = dict.fromkeys(raw, IGNORED), {}, []
    # By name, so that the order of the columns changes nothing.
    for name in sorted(columns, key=str.casefold) if has_names(table) else list(columns):
        column, is_categorical = columns.pop(name), raw[name].dtype in (pl.Categorical, pl.Enum)
        kind = chosen.get(name) or kind_of(column, habits, is_categorical=is_categorical)
        readings[name] = kind
        if kind not in KINDS:
            continue
        is_typed = kind == "number" and column.dtype == pl.String
        unit = cells.unit_of(cells.sample_of(column)) if is_typed else ""
        values = _values(column, kind, habits, unit)
        values = values.alias(name)
        if values.n_unique() == 1:
            readings[name] = CONSTANT if values.count() else EMPTY
        elif found := _ENCODERS[kind][0](values):
            learned[name] = found | {"unit": unit}
            parts.append(_ENCODERS[kind][1](values, found))
        else:
            readings[name] = NO_WORDS
    if not parts:
        raise ValueError(
            f"No column is left to learn from: {dict(list(readings.items())[:10])}. Overrule a "
            "reading with kinds= (--kind)."
        )
    pool = pooling.learn(parts)
    return Encoder(readings, learned, pool, habits, has_names(table)), pool.for_fit(parts)


def only_numbers(columns: Columns, decimal: str | None) -> np.ndarray:
    """The columns as they are, for a model that was fitted on numbers. A gap is NaN."""
    tidy = [cells.tidy(column) for column in columns.values()]
    habits = _habits(tidy, decimal, None)
    return np.column_stack([_values(column, "number", habits, "").to_numpy() for column in tidy])
