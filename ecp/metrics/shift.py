"""Rank tests of whether new cases' values are distributed as the calibration cases' were."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from ecp.conformal.arrays import Floats, Ints, each_block, transposed

T = TypeVar("T")
QUANTILES = 256
ROUNDING = 1e-4
"""Values that differ by less than this share count as tied, since equal rows may be scored a little differently."""


class Sample(NamedTuple):
    """The distribution of each of C columns, without any row."""

    quantiles: Floats
    """(QUANTILES, C)"""
    worth: Floats
    """(1,): how many independent cases it is worth."""

    def share_below(self, column: int, ascending: Floats, running_shares: Floats) -> float:
        """Returns the chance that the sample lies below one of some new values of a column. Ties count half.

        `running_shares` holds 0, and then the share of the new weight up to and with each value.
        """
        quantiles, margins = self.quantiles[:, column], ROUNDING * np.abs(ascending)
        below = np.searchsorted(ascending + margins, quantiles, side="left")
        up_to = np.searchsorted(ascending - margins, quantiles, side="right")
        return float(1 - np.mean(running_shares[below] + running_shares[up_to]) / 2)


@dataclass(frozen=True)
class Movement:
    """How each of C columns moved."""

    higher: Floats
    """The chance that a new case's value is above a calibration case's. It is 0.5 where nothing moved."""
    chances: Floats
    """The chance of so large a move, were there none."""


def effective_count(weights: Floats, units: Ints) -> float:
    """Returns how many independent cases some weighted rows are worth at least, if a unit's rows were all alike."""
    totals = np.bincount(units, weights)
    return float(totals.sum() ** 2 / np.square(totals).sum())


def weightings(units: Ints) -> list[Floats]:
    """Returns the rows' weights as a sample of units and as a sample of rows."""
    return [1 / np.bincount(units)[units], np.ones(len(units))]


def samples_of(values: Floats, units: Ints) -> list[Sample]:
    """Summarises (n, C) values, whose rows may depend on each other within a unit, under each of the `weightings`."""
    shares = (np.arange(QUANTILES) + 0.5) / QUANTILES

    def quantiles(_: int, ascending: Floats, by_weighting: list[Floats]) -> Floats:
        return np.array([ascending[running[1:].searchsorted(shares)] for running in by_weighting], np.float32)

    found = np.stack(_each_column(quantiles, values, units), axis=-1)
    worths = [np.array([effective_count(weights, units)]) for weights in weightings(units)]
    return list(map(Sample, found, worths))


def _each_column(work: Callable[[int, Floats, list[Floats]], T], values: Floats, units: Ints) -> list[T]:
    """Calls `work` with each column's place, its ascending values, and their running shares under each weighting."""
    by_unit, by_row = weightings(units)
    of_rows, in_groups = _running_shares(by_row), bool((by_unit < 1).any())

    def of_column(column: int, own: Floats) -> T:
        if not in_groups:
            return work(column, np.sort(own), [of_rows, of_rows])
        order = np.argsort(own)
        return work(column, own[order], [_running_shares(by_unit[order]), of_rows])

    def of_block(columns: slice) -> list[T]:
        return [of_column(*column) for column in enumerate(transposed(values[:, columns]), columns.start)]

    return list(chain.from_iterable(each_block(of_block, values.shape[1], len(values), cells=1 << 20)))


def _running_shares(weights: Floats) -> Floats:
    return np.r_[0, np.cumsum(weights)] / weights.sum()


def movement(samples: list[Sample], values: Floats, units: Ints) -> Movement:
    """Tests each column of new (n, C) values against `samples_of` the calibration cases, as Mann and Whitney do.

    Patients with many films are sicker, so a sample of films differs from a sample of patients at one and the same
    site. Nobody knows which a batch is, so a column moves only as far as it does, in one direction, from both.

    Examples:
        >>> old, units = np.linspace(0, 1, 200)[:, None], np.arange(200)
        >>> found = movement(samples_of(old, units), old + 0.5, units)
        >>> float(found.higher.round(2)[0]), bool(found.chances[0] < 0.001)
        (0.87, True)
    """
    from scipy.special import ndtr

    pairs = list(zip(samples, weightings(units), strict=True))
    errors = [np.sqrt((1 / sample.worth + 1 / effective_count(weights, units)) / 12) for sample, weights in pairs]

    def shares_below(column: int, ascending: Floats, by_weighting: list[Floats]) -> list[float]:
        return [sample.share_below(column, ascending, own) for sample, own in zip(samples, by_weighting, strict=True)]

    moves = np.transpose(_each_column(shares_below, values, units)) - 0.5
    agreed = np.sign(moves[0]) == np.sign(moves[1])
    beyond_rounding = np.maximum(np.abs(moves) - 0.5 / QUANTILES, 0)
    deviations = agreed * np.min(beyond_rounding / errors, axis=0)
    return Movement(0.5 + agreed * np.sign(moves[0]) * np.min(np.abs(moves), axis=0), 2 * ndtr(-deviations))
