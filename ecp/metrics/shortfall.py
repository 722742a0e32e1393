"""Tells a real shortfall in coverage from the luck of one calibration and test split."""

import math

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints
from ecp.conformal.bounds import conformal_rank
from ecp.metrics.rates import Rate, Z


def luck(rate: Rate, target: float, test_per_calibration: float) -> float:
    """How far 95% of splits stay from the target. The threshold is as noisy as the measurement."""
    return Z * math.sqrt(target * (1 - target) * (1 + test_per_calibration) / rate.count) if rate.count else 1.0


def shortfall_chance(coverage: Floats, tested: Ints, calibrated: Ints, own_alphas: Floats, alpha: float) -> Floats:
    """For each label, the chance of a coverage this low or lower, were the label on target.

    Under a label's own guarantee its misses follow a Beta-Binomial law, written here as a
    hypergeometric tail. A label without one (NaN in `own_alphas`) is compared with Binomial(alpha).
    """
    from scipy.stats import binom, hypergeom  # slow to import, and only this needs it

    misses = np.floor(np.nan_to_num(1 - coverage) * tested + 1e-6).astype(int)
    rank = conformal_rank(np.nan_to_num(own_alphas), calibrated)
    promised = hypergeom.sf(misses - 1, np.maximum(calibrated + tested, 1), tested, np.maximum(misses + rank - 1, 0))
    return np.where(misses == 0, 1, np.where(np.isnan(own_alphas), binom.sf(misses - 1, tested, alpha), promised))


def holm(chances: Floats, level: float = 0.05) -> Bools:
    """Which chances are too small for luck, with at most `level` risk of flagging any by mistake."""
    order = np.argsort(chances)
    flagged = np.empty(len(chances), bool)
    flagged[order] = np.logical_and.accumulate(chances[order] * np.arange(len(chances), 0, -1) <= level)
    return flagged
