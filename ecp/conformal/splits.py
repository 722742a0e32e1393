"""Random splits that keep the parts exchangeable."""

from collections.abc import Sequence

import numpy as np

from ecp.conformal.arrays import Bools, Ints


def random_parts(units: Ints, shares: Sequence[float], seed: int | Sequence[int]) -> Ints:
    """The part (0, 1, …) of each row, with whole units dealt uniformly at random in the given shares.

    Labels play no role. Stratifying on them would move rare labels out of the calibration
    part, and fresh cases would then be covered less often than the test part suggests.
    """
    distinct, codes = np.unique(units, return_inverse=True)
    ends = np.rint(np.cumsum(shares) / np.sum(shares) * len(distinct))
    places = np.random.default_rng(seed).permutation(len(distinct))
    return np.searchsorted(ends, places[codes], side="right")


def stratified_parts(labels: Bools, units: Ints, shares: Sequence[float], seed: int) -> Ints:
    """As `random_parts`, but units with the same rarest label are dealt in turn. Only the thesis's recipes use it."""
    rarest_first = np.argsort(labels.sum(axis=0), kind="stable")
    strata = np.where(labels.any(axis=1), labels[:, rarest_first].argmax(axis=1), labels.shape[1])
    distinct, codes = np.unique(units, return_inverse=True)
    stratum = np.full(len(distinct), labels.shape[1])
    np.minimum.at(stratum, codes, strata)
    turns = np.argsort(np.lexsort((np.random.default_rng(seed).random(len(distinct)), stratum)))
    # Steps of the golden ratio spread any stretch of turns evenly over the parts.
    return np.searchsorted(np.cumsum(shares) / np.sum(shares), turns * (5**0.5 - 1) / 2 % 1, side="right")[codes]
