"""A column of numbers or dates as features, with a ``learn`` and an ``apply`` for each."""

import numpy as np
import polars as pl

from ssljax.inputs.wild import find_fences
from ssljax.tables.features import Features, Learned, nothing

_FARTHEST = 8.0  # In standard deviations.
_DAY = 86_400
_PERIODS = {"year": 365.2425 * _DAY, "week": 7 * _DAY, "day": _DAY}


def _tamed(values: pl.Series, fences: list[float] | None) -> pl.Series:
    return values if fences is None else values.set(~values.is_between(fences[0], fences[1]), None)


def learn_number(values: pl.Series) -> Learned:
    """The centre and the scale of the bulk. Wild values are gaps."""
    whole = values.fill_null(values.median()).to_numpy()[:, None]
    fences = None
    if found := find_fences(whole, [values.name], codes_only=False):
        fences = [float(found.center[0] + side * found.reach[0]) for side in (-1, 1)]
    values = _tamed(values, fences)
    filled = values.drop_nulls().sort().to_numpy()
    size = np.abs(filled).max() or 1.0
    bulk = np.clip(filled, *np.quantile(filled, [0.005, 0.995], method="nearest")) / size
    bulk = bulk if np.ptp(bulk) else filled / size
    return {
        "center": float(bulk.mean() * size),
        "scale": float(bulk.std() * size) or 1.0,
        "fill": float(filled[len(filled) // 2]),
        "has_gaps": values.has_nulls(),
        "fences": fences,
    }


def apply_number(values: pl.Series, learned: Learned) -> Features:
    """The standard score, with the median in a gap, and a mark for the gap."""
    values = _tamed(values, learned["fences"])
    scores = (values.fill_null(learned["fill"]) - learned["center"]) / learned["scale"]
    gaps = values.is_null().to_numpy()[:, None] if learned["has_gaps"] else nothing(values)
    return Features(scores.clip(-_FARTHEST, _FARTHEST).cast(pl.Float32).to_numpy()[:, None], gaps)


def learn_date(seconds: pl.Series) -> Learned:
    """As a number, and the cycles that the dates go round more than once and vary in."""
    filled = seconds.drop_nulls().to_numpy()
    step = np.diff(np.unique(filled)).min(initial=np.inf)
    periods = [p for p in _PERIODS.values() if np.ptp(filled) > 1.2 * p and step < 0.9 * p]
    return learn_number(seconds) | {"periods": periods}


def apply_date(seconds: pl.Series, learned: Learned) -> Features:
    """The time, and the place in the year, the week and the day as points on circles."""
    alone, gaps = apply_number(seconds, learned)
    angles = 2 * np.pi * (seconds.to_numpy()[:, None] / np.array(learned["periods"]) % 1)
    circles = np.nan_to_num(np.hstack([np.cos(angles), np.sin(angles)]))
    return Features(alone, np.hstack([gaps, 0.5 * circles]))
