"""Rates with 95% intervals that count cases, not cells."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints

Z = 1.96


def wilson(rate: Any, count: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval, for numbers or arrays. With a count of 0 it is all of 0 to 1."""
    rate = np.nan_to_num(rate)
    centre = (rate * count + Z**2 / 2) / (count + Z**2)
    half = Z * np.sqrt(np.maximum(count * rate * (1 - rate), 0) + Z**2 / 4) / (count + Z**2)
    return np.maximum(centre - half, 0), np.minimum(centre + half, 1)


def ratio(top: Any, bottom: Any, otherwise: float = math.nan) -> Floats:
    """top / bottom, with a stated value where bottom is 0."""
    return np.divide(top, bottom, out=np.full(np.shape(top), otherwise, float), where=np.greater(bottom, 0))


@dataclass(frozen=True)
class Rate:
    value: float
    count: float
    """How many independent trials would be as informative."""

    @property
    def interval(self) -> tuple[float, float]:
        low, high = wilson(self.value, self.count)
        return float(low), float(high)


def weighted_rate(hits: Bools, weights: Floats, units: Ints) -> Rate:
    """The weighted share of hits. Hits of one unit may depend on each other."""
    if not len(hits):
        return Rate(math.nan, 0)
    shares = weights / weights.sum()
    if hits.all() or not hits.any():
        return Rate(float(hits[0]), 1 / np.square(np.bincount(units, shares)).sum())
    value = float(shares[hits].sum())
    variance = np.square(np.bincount(units, shares * (hits - value))).sum()
    return Rate(value, value * (1 - value) / max(variance, value * (1 - value) / len(hits)))
