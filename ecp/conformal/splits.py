"""Random splits that keep the parts exchangeable."""

from collections.abc import Sequence

import numpy as np

from ecp.conformal.arrays import Ints


def random_parts(units: Ints, shares: Sequence[float], seed: int | Sequence[int]) -> Ints:
    """The part (0, 1, …) of each row, with whole units dealt uniformly at random in the given shares.

    Labels play no role. Stratifying on them would move rare labels out of the calibration
    part, and fresh cases would then be covered less often than the test part suggests.
    """
    distinct, codes = np.unique(units, return_inverse=True)
    ends = np.rint(np.cumsum(shares) / np.sum(shares) * len(distinct))
    places = np.random.default_rng(seed).permutation(len(distinct))
    return np.searchsorted(ends, places[codes], side="right")
