"""One ensemble of a run: tuned on its tuning rows, calibrated, and measured on its test rows."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from ecp.conformal.arrays import Ints
from ecp.conformal.truth import Truth
from ecp.errors import SettingError
from ecp.evaluation.calibrated_split import CalibratedSplit
from ecp.evaluation.calibrations import Calibrations
from ecp.evaluation.decision_verdicts import DecisionVerdicts, judge_decisions
from ecp.evaluation.held_out import HeldOutScores
from ecp.evaluation.resampling import CalibrationDraws, method_interval, resampled
from ecp.evaluation.verdicts import Verdict, judge
from ecp.store.run import Run
from ecp.wording import count

ALPHAS = (0.001, 0.002, 0.005, *(step / 100 for step in range(1, 51)))
PRESCRIBED_SPLIT_KEPT = "This run's split is prescribed, so it was kept: a split number deals nothing afresh."


class TunedEnsemble(HeldOutScores):
    """An ensemble that has learned from the tuning rows, and can be evaluated on any split of the held-out rows."""

    def evaluate(self, alphas: Sequence[float] = ALPHAS, split: int | None = None) -> "Evaluation":
        """Evaluates on the settings' split, or on the split with this number."""
        return Evaluation(self, *self.run.split(self.settings.split if split is None else split), alphas)

    def evaluate_for_menus(self, calibrations: Calibrations | None) -> "Evaluation":
        """As `evaluate`, ready for any rate that menus offer. It reuses the `calibrations` of another such rate."""
        calibration, test = self.run.split(self.settings.split)
        calibrations = calibrations or Calibrations(self, calibration, self.truth(calibration), for_menus=True)
        return Evaluation(self, calibration, test, ALPHAS, (calibrations.truth, self.truth(test)), calibrations)

    def resplit(self, alpha: float, number: int) -> "Evaluation":
        """Evaluates on a fresh split. Where the split is prescribed, it is a bootstrap draw within each part."""
        if not self.run.prescribed:
            return self.evaluate([alpha], number)
        random, (calibrating, testing) = np.random.default_rng([number, 2]), self.run.split()
        calibration, calibration_truth = resampled(self.truth(calibrating), random)
        test, test_truth = resampled(self.truth(testing), random)
        return Evaluation(self, calibration, self.run.counts[1] + test, [alpha], (calibration_truth, test_truth))

    def resplits(self, alpha: float, count: int) -> Iterable["Evaluation"]:
        """Evaluates on fresh splits 1 to `count`, one at a time."""
        if count < 1:
            raise SettingError(f"The number of resplits must be at least 1, not {count}.")
        return (self.resplit(alpha, number) for number in range(1, count + 1))


class Evaluation(CalibratedSplit):
    """A tuned ensemble on one calibration/test split, with its verdicts and intervals.

    The arguments after `tuned` are those of `CalibratedSplit`.
    """

    def __init__(
        self,
        tuned: TunedEnsemble,
        calibration: Ints | slice,
        test: Ints | slice,
        alphas: Sequence[float],
        truths: tuple[Truth, Truth] | None = None,
        calibrations: Calibrations | None = None,
    ) -> None:
        super().__init__(tuned, calibration, test, alphas, truths, calibrations)
        self.tuned: TunedEnsemble = tuned
        self._verdicts: dict[float, Verdict] = {}
        self._with_same_sets: Evaluation | None = None

    def with_triage(self, clear: float) -> "Evaluation":
        """Returns the evaluation with triage at this rate. Triage changes no set, so all work on them is shared."""
        other = copy(self)
        other.settings = replace(self.settings, clear=clear)
        other.tuned = TunedEnsemble(self.run, other.settings, self.tuned.shared)
        other._with_same_sets = self
        for of_triage in ("triage", "decisions", "decision_verdicts"):
            vars(other).pop(of_triage, None)
        return other

    @cached_property
    def calibration_draws(self) -> CalibrationDraws:
        """The method, calibrated again on bootstrap draws of its calibration units."""
        return self._with_same_sets.calibration_draws if self._with_same_sets else CalibrationDraws(self)

    @cached_property
    def decision_verdicts(self) -> DecisionVerdicts:
        """The figures and verdicts of ruling in and of triage."""
        return judge_decisions(self)

    def interval(self, alpha: float, metric: str) -> tuple[float, float]:
        """Returns a metric's 95% interval, over draws of both the calibration and the test cases."""
        return method_interval(self, self.calibration_draws, alpha, metric)

    def verdict(self, alpha: float) -> Verdict:
        """Judges whether the test rows bear out the promise."""
        if alpha not in self._verdicts:
            self._verdicts[alpha] = judge(self, alpha)
        return self._verdicts[alpha]


def describe_resplits(run: Run, number: int) -> str:
    """Says what `TunedEnsemble.resplits` draws for this run, as it stands in a sentence."""
    if run.prescribed:
        return f"{count(number, 'resample')} within each part of the prescribed split"
    return count(number, "fresh calibration/test split")
