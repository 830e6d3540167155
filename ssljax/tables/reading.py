"""From a table's spelled columns to each one's kind, habits and values."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl

from ssljax.exceptions import TableReadingWarning, warn
from ssljax.tables import cells, dates, habits
from ssljax.tables.cells import Habits
from ssljax.tables.frames import Columns
from ssljax.tables.habits import Evidence
from ssljax.tables.kinds import KINDS, kind_of, kind_of_numbers

_QUANTITIES = ("number", "date")


class Reading(NamedTuple):
    """A column's kind, or why it is left out; how it is written; and its values as that kind."""

    kind: str
    habits: Habits
    values: pl.Series


def _values(typed: pl.Series, kind: str, written: Habits) -> pl.Series:
    if kind == "number" and typed.dtype == pl.Float64:
        return typed
    if kind == "date" and typed.dtype.is_temporal():
        return typed.dt.epoch("ms") / 1000
    if kind == "date" and typed.dtype == pl.Float64 and written.serials:
        return dates.of_serials(typed)
    if kind not in (*_QUANTITIES, "boolean"):
        return cells.cleaned_text(typed)
    text = cells.folded(cells.cleaned_text(typed))
    if kind == "boolean":
        return cells.booleans(text)
    return cells.numbers(text, written) if kind == "number" else cells.instants(text, written)


def _warn_of_lost(typed: pl.Series, kind: str, values: pl.Series) -> None:
    if values.null_count() == typed.null_count():
        return
    unread = cells.cleaned_text(typed.filter(values.is_null()))
    if len(lost := unread.filter(cells.with_value(cells.folded(unread)))):
        warn(
            f"Column {typed.name!r} is read as {kind}s, so {len(lost):,} of its cells, such as "
            f"{lost.min()!r}, are gaps. Correct them, or overrule that with kinds= (--kind).",
            TableReadingWarning,
        )


def _is_written(typed: pl.Series, kind: str) -> bool:
    return kind in _QUANTITIES and typed.dtype == pl.String


def _first_look(typed: pl.Series, chosen: str | None, is_categorical: bool) -> tuple[str, Habits]:
    column = cells.folded(typed)
    if chosen is None:
        return kind_of(column, is_categorical=is_categorical)
    if not _is_written(typed, chosen):
        return chosen, Habits(serials=chosen == "date")
    sample = cells.sample_of(column)
    found = habits.of_sample(sample.filter(cells.with_value(sample)), chosen)
    return chosen, found._replace(serials=chosen == "date")


def read_table(
    columns: Columns, chosen: Mapping[str, str], categorical: set[str], given: Habits
) -> Iterator[tuple[str, Reading]]:
    """Settle how each column is read: as the user has ``given``, as it shows, or as the rest do."""
    looks = {n: _first_look(c, chosen.get(n), n in categorical) for n, c in columns.items()}
    found: dict[str, Evidence] = {
        name: habits.evidence(columns[name], *looks[name])
        for name in columns
        if _is_written(columns[name], looks[name][0])
    }
    usual = {k: habits.agreed(found[n] for n in found if looks[n][0] == k) for k in _QUANTITIES}
    for name, typed in columns.items():
        kind, written = looks[name]
        choice, is_settled = None, False
        if kind in _QUANTITIES:
            own = found[name].favours_second() if name in found else None
            choices = habits.choice_in(given, kind), own, usual[kind]
            choice = next((one for one in choices if one is not None), None)
            is_settled = choices[0] is not None or (own is None and choice is not None)
            written = habits.with_choice(written, kind, choice)
        values = _values(typed, kind, written) if kind in KINDS else typed
        if kind == "number" and name not in chosen:
            kind = kind_of_numbers(values, typed)
            values = values if kind == "number" else cells.cleaned_text(typed)
        if kind in _QUANTITIES and name in found:
            habits.warn_of_doubt(name, kind, found[name], choice, is_settled=is_settled)
            if len(found[name].doubtful):  # New rows must be read as these were.
                written = habits.with_choice(written, kind, bool(choice))
        if kind in KINDS:
            _warn_of_lost(typed, kind, values)
        yield name, Reading(kind, written, values.alias(name))


def read_again(typed: pl.Series, kind: str, settled: Habits, given: Habits) -> pl.Series:
    """The values of new rows. The other new rows decide no value, only whether to warn."""
    if kind in _QUANTITIES:
        settled = habits.with_choice(settled, kind, habits.choice_in(given, kind))
    if _is_written(typed, kind):
        found, choice = habits.evidence(typed, kind, settled), habits.choice_in(settled, kind)
        habits.warn_of_doubt(typed.name, kind, found, choice, is_settled=choice is not None)
    values = _values(typed, kind, settled).alias(typed.name)
    _warn_of_lost(typed, kind, values)
    return values
