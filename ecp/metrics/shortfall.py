"""Tells a real shortfall in coverage from the chance of one calibration and test split."""

import numpy as np
from numpy.typing import NDArray

from ecp.conformal.arrays import Bools, Floats, Ints, concatenated_ranges, segment_starts
from ecp.metrics.rates import Numbers, Rate

AS_EXPECTED, TOO_FEW, SHORT, NOT_PROMISED = "as expected", "too few to tell", "short", "not promised"
CANNOT_RULE_OUT = "cannot be ruled out"
FALSE_ALARMS = 0.05
"""The most that a page may risk of calling anything short by mistake."""
POWER = 0.8
"""A shortfall can be shown where a test finds it this often."""
COUNTLESS = 1e6
"""The calibration trials behind a precision, which is promised of the thresholds at hand: its errors are binomial."""
SERIOUS_SHORTFALL = 0.1
"""A coverage is as expected only once its interval rules out a shortfall of this size."""


def miss_chances(misses: Numbers, tested: Numbers, calibrated: Numbers, miss_rate: Numbers) -> Floats:
    """The chance of exactly so many misses among `tested` trials, where thresholds come from `calibrated` trials.

    A threshold at rank k of n misses a Beta(k, n + 1 - k) share of new cases, so misses are Beta-Binomial
    (Vovk, 2012). `miss_rate` is the mean of that share, k / (n + 1). All arguments broadcast.
    """
    from scipy.special import betaln  # scipy.stats has this law, but takes longer to import than a command to run

    rate = np.clip(miss_rate, 1e-12, 1 - 1e-12)
    missing, covering = rate * (calibrated + 1), (1 - rate) * (calibrated + 1)
    hits = np.subtract(tested, misses)
    ways = -np.log1p(tested) - betaln(misses + 1, hits + 1)
    return np.exp(ways + betaln(misses + missing, hits + covering) - betaln(missing, covering))


def whole_trials(count: Numbers) -> Ints:
    """Returns an effective count as a number of trials."""
    return np.ceil(np.subtract(count, 1e-6)).astype(int)


def shortfall_chance(coverage: Numbers, tested: Numbers, calibrated: Numbers, miss_rate: Numbers) -> Floats:
    """For each coverage, the chance of one as low or lower, were `miss_rate` kept. Counts may be effective ones."""
    coverage, tested, calibrated, miss_rate = np.broadcast_arrays(
        *np.atleast_1d(coverage, whole_trials(tested), calibrated, miss_rate)
    )
    misses = np.floor(np.nan_to_num(1 - coverage) * tested + 1e-6).astype(int)
    # One call gives the chances of 0, 1, 2… misses under each distinct law: SciPy's own tails loop in Python.
    laws, law_of = np.unique([tested, calibrated, miss_rate], axis=1, return_inverse=True)
    lengths = np.zeros(laws.shape[1], int)
    np.maximum.at(lengths, law_of.ravel(), misses)
    fewer = concatenated_ranges(np.zeros_like(lengths), lengths)
    running = np.r_[0, miss_chances(fewer, *laws.repeat(lengths, axis=1)).cumsum()]
    starts = segment_starts(lengths)[law_of.ravel()]
    return np.maximum(1 - (running[starts + misses] - running[starts]), 0)


def lower_chance(rate: Rate, other: Rate) -> float:
    """The chance that a rate falls so far below another, were the two equal: Fisher's test, on effective trials."""
    from scipy.stats import hypergeom  # slow to import

    if not (rate.count and other.count):
        return 1.0
    trials, other_trials = int(whole_trials(rate.count)), int(whole_trials(other.count))
    misses = int(np.floor((1 - rate.value) * trials + 1e-6))
    other_misses = int(whole_trials((1 - other.value) * other_trials))
    return float(hypergeom.sf(misses - 1, trials + other_trials, misses + other_misses, trials))


def coverage_quantile(share: float, tested: float, calibrated: float, miss_rate: float) -> float:
    """Returns the least test coverage that more than `share` of splits reach or stay below, were `miss_rate` kept."""
    trials = max(1, int(whole_trials(tested)))
    covered = np.arange(trials + 1)
    at_most = np.cumsum(miss_chances(trials - covered, trials, calibrated, miss_rate))
    return float(min(np.searchsorted(at_most, share, side="right") / trials, 1))


def holm(chances: Floats, level: float = FALSE_ALARMS) -> Bools:
    """Says which p-values are significant, with at most `level` risk of flagging any by mistake (Holm, 1979)."""
    order = np.argsort(chances)
    flagged = np.empty(len(chances), bool)
    flagged[order] = np.logical_and.accumulate(chances[order] * np.arange(len(chances), 0, -1) <= level)
    return flagged


def statuses(short: bool | Bools, lowest: Numbers, target: Numbers) -> NDArray[np.str_]:
    """Returns each coverage's verdict, from whether its test found it short and from the lower end of its interval."""
    enough = np.greater_equal(lowest, np.subtract(target, SERIOUS_SHORTFALL))
    return np.select([np.asarray(short, bool), enough], [SHORT, AS_EXPECTED], TOO_FEW)


def detectable_shortfall(level: float, tested: float, calibrated: float, miss_rate: float) -> float:
    """Returns how far a coverage must truly fall short for a test at `level` to say so with the chance `POWER`.

    It is NaN where so few trials could show no shortfall at all.
    """
    from scipy.special import betaincinv

    trials = int(whole_trials(tested))
    least_kept = round(coverage_quantile(level, tested, calibrated, miss_rate) * trials)
    if not least_kept:
        return np.nan
    return float(1 - miss_rate - betaincinv(least_kept, trials - least_kept + 1, 1 - POWER))
