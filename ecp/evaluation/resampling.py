"""Intervals for a method, which count the draw of the calibration cases as well as that of the test cases."""

import math
from dataclasses import replace

import numpy as np

from ecp.conformal.arrays import Floats, Ints
from ecp.conformal.truth import Truth
from ecp.evaluation.calibrated_split import CalibratedSplit
from ecp.evaluation.calibrations import drawn_rows
from ecp.metrics.sets import COVERAGES, SetOutcomes

TEST_CELLS = 1_000_000
"""The test scores on which each draw is measured. Fewer than all of them make an interval a little wider."""


def resampled(truth: Truth, random: np.random.Generator) -> tuple[Ints, Truth]:
    """Draws as many units as there are, with replacement. Returns their rows, and a truth in which each is a unit."""
    rows, units = drawn_rows(truth, random)
    return rows, replace(truth.take(rows), groups=units)


class CalibrationDraws:
    """A method's sets for a sample of the test rows, under each bootstrap draw of its calibration units."""

    def __init__(self, evaluation: CalibratedSplit) -> None:
        self._models = evaluation.calibrations.drawn(evaluation.tuned.rule_in)
        labels = evaluation.truth.labels
        sample = np.sort(np.random.default_rng(1).permutation(len(labels))[: max(1, TEST_CELLS // labels.shape[1])])
        self._scores, self._truth = evaluation.combined_of(sample), evaluation.truth.take(sample)
        self._promise = evaluation.promise
        self._last: tuple[float, list[SetOutcomes]] = 0, []

    def values(self, alpha: float, metric: str) -> Floats:
        """Returns the metric on the test cases under each draw."""
        if (last := self._last)[0] != alpha:
            sets = (model.sets(self._scores, alpha, self._truth.strata) for model in self._models)
            last = self._last = alpha, [SetOutcomes.of(found, self._truth, self._promise) for found in sets]
        return np.array([outcomes.metric(metric) for outcomes in last[1]])


def method_interval(
    evaluation: CalibratedSplit, draws: CalibrationDraws, alpha: float, metric: str
) -> tuple[float, float]:
    """Returns the 95% interval for a metric's mean over calibration sets and test cases.

    The two draws are independent, so their margins add in squares, on each side alone (Zou and Donner, 2008).
    """
    outcomes = evaluation.outcomes(alpha)
    value = outcomes.metric(metric)
    if math.isnan(value):
        return 0.0, 1.0
    if metric in COVERAGES:
        low, high = outcomes.coverage(metric).interval
        below, above = value - low, high - value
    else:
        error = outcomes.f1_error(evaluation.sets(alpha)) if metric == "macro_f1" else outcomes.error(outcomes.sizes)
        below = above = _margin(error, outcomes.unit_count - 1, 0.05)
    calibration = _margin_of_draws(evaluation, alpha, draws.values(alpha, metric), 0.05)
    most = len(outcomes.flagged) if metric == "set_size" else 1
    return max(0.0, value - math.hypot(below, calibration)), min(float(most), value + math.hypot(above, calibration))


def size_difference(
    method: CalibratedSplit, reference_sizes: Ints, by_draw: Floats, alpha: float, risk: float
) -> tuple[float, float]:
    """Returns one method's mean set size minus that of another's sets, and a margin that fails with chance `risk`.

    Both are on the same split. `by_draw` is that difference under each of their `CalibrationDraws`.
    """
    outcomes = method.outcomes(alpha)
    by_case = outcomes.sizes - reference_sizes
    test = _margin(outcomes.error(by_case), outcomes.unit_count - 1, risk)
    return outcomes.mean(by_case), math.hypot(test, _margin_of_draws(method, alpha, by_draw, risk))


def _margin_of_draws(evaluation: CalibratedSplit, alpha: float, values: Floats, risk: float) -> float:
    """The margin for the calibration draw, from a metric's `values` under the bootstrap draws.

    A threshold at rank k moves among only about 2 √k scores, so their spread is known no better than from that many.
    """
    rank = min(alpha, evaluation.promise.target(alpha)) * evaluation.calibration.labelled_weights.sum()
    freedom = min(len(values) - 1, 2 * math.sqrt(rank))
    return _margin(float(np.nan_to_num(np.std(values, ddof=1))), freedom, risk)


def _margin(error: float, freedom: float, risk: float) -> float:
    """Half of Student's interval, for a standard error with so many degrees of freedom."""
    from scipy.special import stdtrit

    return error * float(stdtrit(max(freedom, 2), 1 - risk / 2))
