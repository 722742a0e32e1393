"""An ensemble on one calibration/test split: its sets and their metrics.

Verdicts and intervals build on this, and `Evaluation` joins the three.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ecp.conformal.answers import Answers
from ecp.conformal.arrays import Bools, Floats, Ints
from ecp.conformal.guarantees import Guarantee
from ecp.conformal.inputs import check_alpha
from ecp.conformal.means import mean
from ecp.conformal.strata import Strata
from ecp.conformal.taken_rows import owned_bytes, taken_rows
from ecp.conformal.triage import Triage
from ecp.conformal.truth import Truth
from ecp.evaluation.calibrations import Calibrations
from ecp.evaluation.held_out import HeldOutScores, ScoredTriage
from ecp.metrics.curves import OutcomeCurve
from ecp.metrics.decisions import DecisionRates, decision_rates
from ecp.metrics.diversity import false_p_values
from ecp.metrics.reliability import score_metrics
from ecp.metrics.sets import SetOutcomes


class CalibratedSplit:
    """A method that is calibrated on some held-out rows and measured on others.

    Args:
        tuned: the method and its scores.
        calibration: the places of the calibration rows among the held-out rows.
        test: the places of the test rows among them.
        alphas: the ascending alphas of `curve`.
        truths: replaces the run's truth of those two parts, where a unit was drawn more than once.
        calibrations: those of settings that differ only in their decisions, on the same rows.
    """

    def __init__(
        self,
        tuned: HeldOutScores,
        calibration: Ints | slice,
        test: Ints | slice,
        alphas: Sequence[float],
        truths: tuple[Truth, Truth] | None = None,
        calibrations: Calibrations | None = None,
    ) -> None:
        self.tuned, self.run, self.settings = tuned, tuned.run, tuned.settings
        self.alphas = [check_alpha(alpha) for alpha in alphas]
        self.calibration, self.truth = truths or (tuned.truth(calibration), tuned.truth(test))
        held_out = np.arange(len(self.run.ids))[self.run.held_out]
        self.rows: Ints = held_out[test]
        """The run's rows that are tested."""
        self.calibration_rows: Ints = held_out[calibration]
        self.calibration_places, self._test_places = calibration, test
        self.calibrations = calibrations or Calibrations(tuned, calibration, self.calibration)
        self._calibrated = self.calibrations.own(tuned.rule_in)
        self.model, self.rule_in = self._calibrated.model, self._calibrated.rule_in
        self._test_scores = tuned.shared.of(test)
        self._outcomes: dict[float, SetOutcomes] = {}
        self._last_sets: tuple[float, Bools] = 0, np.empty(0, bool)

    @cached_property
    def combined(self) -> Floats:
        """The combined scores of the test rows. On a fresh split they are a copy, which sets alone do without."""
        return self._test_scores[..., :, :]

    def combined_of(self, rows: Ints | slice) -> Floats:
        """Returns a copy of the combined scores of a few test rows."""
        return self._test_scores[..., np.arange(len(self.rows))[rows], :]

    @property
    def calibration_scores(self) -> Floats:
        """The combined scores of the calibration rows."""
        return self.calibrations.scores[..., :, :]

    @property
    def metric(self) -> str:
        """The metric that measures the promise."""
        return self.promise.metric

    @cached_property
    def curve(self) -> OutcomeCurve:
        """The outcomes at each of `alphas`, from one pass."""
        levels = self._calibrated.levels(self._test_scores, self.alphas, self.truth.strata)
        return OutcomeCurve(levels, len(self.alphas), self.truth, self.promise)

    def outcomes(self, alpha: float) -> SetOutcomes:
        """Compares the sets at one alpha with the truth."""
        if "curve" in vars(self) and alpha in self.alphas:
            return self.curve.outcomes[self.alphas.index(alpha)]
        if alpha not in self._outcomes:
            self._outcomes[alpha] = SetOutcomes.of(self.sets(alpha), self.truth, self.promise)
        return self._outcomes[alpha]

    def sets(self, alpha: float, rows: Ints | slice | int = slice(None)) -> Bools:
        """Returns the test rows' sets, (n, L). Those of the last alpha are kept, since a page asks several times."""
        if (last := self._last_sets)[0] != alpha:
            last = self._last_sets = alpha, self._calibrated.sets(self._test_scores, alpha, self.truth.strata)
        return last[1][rows]

    def answers(self, alpha: float, rows: Ints | slice = slice(None)) -> Answers:
        """Returns the test rows' sets, ruled-in labels and cleared cases, reconciled."""
        combined, strata = taken_rows(self._test_scores, rows), self._strata(rows)
        sets = self.sets(alpha, rows)
        answers = Answers(
            sets,
            always=self.model.always_kept(alpha, len(sets), strata),
            promised=~np.isnan(self.label_alphas(alpha)),
            ruled_in=self._calibrated.ruled_in(combined, strata),
            cleared=self._cleared(rows),
        )
        return answers.reconciled(self.run.vocabulary.abnormal)

    @cached_property
    def triage(self) -> Triage | None:
        """The calibrated model that clears cases, if that was asked for."""
        if (tuned := self.tuned.triage) is None:
            return None
        scores = self.tuned.shared.case_scores(tuned)[self.calibration_places]
        return copy(tuned).restored(ScoredTriage(tuned).calibrate_combined(scores, self.calibration).state)

    def _cleared(self, rows: Ints | slice) -> Bools | None:
        if self.triage is None:
            return None
        scores = self.tuned.shared.case_scores(self.triage)[self._test_places][rows]
        return ScoredTriage(self.triage).predict_combined(scores, self._strata(rows))

    @cached_property
    def decisions(self) -> DecisionRates:
        """What ruling in and triage achieve on the test rows. Neither depends on alpha."""
        if not (self.rule_in or self.triage):
            return DecisionRates()
        shown = self._last_sets[0] or self.alphas[0]  # any alpha will do, and these sets are at hand
        return decision_rates(self.answers(shown), self.truth, self.run.vocabulary.abnormal)

    @cached_property
    def calibration_by_stratum(self) -> list[Truth]:
        """The truth of the calibration rows of each stratum, or of all of them where there are no strata."""
        if (strata := self.calibration.strata) is None:
            return [self.calibration]
        return [self.calibration.take(rows) for rows in strata.rows_by_name().values()]

    def _strata(self, rows: Ints | slice) -> Strata | None:
        return self.truth.strata and self.truth.strata.take(rows)

    def subgroup(self, alpha: float, rows: Ints) -> SetOutcomes:
        """Compares some test rows' sets with the truth."""
        return SetOutcomes.of(self.sets(alpha, rows), self.truth.take(rows), self.promise)

    def promised(self, alpha: float) -> float | None:
        """Returns the coverage that really holds, or None where nothing is promised."""
        return self.model.bound(alpha)

    def target(self, alpha: float) -> float:
        """Returns the promised coverage, or where there is none, the one aimed at."""
        return self.promised(alpha) or self.promise.target(alpha)

    def label_alphas(self, alpha: float) -> Floats:
        """Returns the miss rate that each label is promised on its own; NaN where it has no such promise."""
        return self.model.label_alphas(alpha)

    def has_full_guarantee(self, alpha: float) -> bool:
        """Says whether the method promises all that it aims at."""
        return is_full_promise(self.promised(alpha), self.promise.target(alpha))

    @cached_property
    def scores(self) -> Floats:
        """The ensemble's own scores for the test rows, or the members' mean where it only counts votes."""
        if not self.model.combines_scores:
            return mean(self.run.scores_of(self.settings, self.rows))
        return self.combined

    def decision(self, alpha: float, row: int) -> tuple[Floats, Floats]:
        """Returns one test row's scores, and the thresholds that they must reach."""
        rows = slice(row, row + 1)
        return self.model.decision(self.combined_of(rows), alpha, self._strata(rows))

    @property
    def nbytes(self) -> int:
        """The memory that it holds of its own, for the cache."""
        return owned_bytes(self.calibrations.scores) + owned_bytes(self._test_scores) + self.truth.labels.size

    def metrics(self, alpha: float, of_scores: bool = True) -> dict[str, float]:
        """Returns every metric by its name. Without `of_scores`, the slow `score_metrics` are left out."""
        impossible = {"cannot_rule_out": float(self.model.cannot_rule_out(alpha).sum())}
        if self.rule_in:
            impossible["cannot_rule_in"] = float(self.rule_in.cannot_rule_in.sum())
        if self.triage:
            impossible["cannot_clear"] = float(self.triage.cannot_clear)
        of_answers = self.outcomes(alpha).metrics | self.decisions.metrics
        return of_answers | impossible | (self.score_metrics if of_scores else {})

    @cached_property
    def score_metrics(self) -> dict[str, float]:
        """The metrics that do not depend on alpha."""
        found = score_metrics(self.scores, self.truth.labels)
        if self.run.single_label and self.model.calibrates_last:
            weights = self.truth.row_weights
            worst, total = false_p_values(self.model.p_combined(self.combined, self.truth.strata), self.truth.labels)
            found |= {
                "observed_unconfidence": float(np.average(worst, weights=weights)),
                "observed_fuzziness": float(np.average(total, weights=weights)),
            }
        return found

    @property
    def promise(self) -> Guarantee:
        """The guarantee that the method keeps, or aims at."""
        return self.model.promise


def is_full_promise(promised: float | None, target: float) -> bool:
    """Says whether a promised coverage reaches the target, up to rounding."""
    return promised is not None and promised >= target - 1e-9
