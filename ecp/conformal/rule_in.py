"""RuleIn: the labels that a case can be said to have, at a stated false-alarm rate or precision."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from ecp.conformal import combining
from ecp.conformal.aggregating import AggregatingModel
from ecp.conformal.arrays import Bools, Floats, Ints, Members, Params, each_block
from ecp.conformal.bounds import examples_needed
from ecp.conformal.false_alarms import false_alarm_thresholds
from ecp.conformal.guarantees import PerLabel
from ecp.conformal.inputs import GroupsLike, ScoresLike, check_alpha
from ecp.conformal.precision import learn_candidates, precision_thresholds
from ecp.conformal.strata import Strata
from ecp.conformal.truth import Truth
from ecp.errors import SettingError
from ecp.wording import percent

USUAL_FALSE_ALARMS, USUAL_CONFIDENCE = 0.05, 0.95


class RuleIn(AggregatingModel):
    """Rules labels in, with a promise on each label's false alarms or on its precision.

    Scores, labels, `tune` and `calibrate` are as for `ConformalEnsemble`.

    Args:
        false_alarms: the most that a label may be ruled in among cases without it. It is 0.05 if nothing is given.
        precision: instead, the least share of a label's ruled-in cases that have it. Precision follows prevalence,
            so this does not carry over to another site.
        confidence: the share of calibration sets for which each label's promise holds. None promises `false_alarms`
            on average. Precision has no such average promise, so there None means 0.95.
        aggregator: as for `ConformalEnsemble`.
        seed: draws the tuning rows where `calibrate` has to set some aside, and one row of each group for `confidence`.

    Examples:
        Of 39 cases without the label, a threshold for 5% false alarms may flag one:

        >>> scores = np.arange(1, 40).reshape(39, 1) / 100
        >>> RuleIn(false_alarms=0.05).calibrate(scores, np.zeros((39, 1))).predict([[0.38], [0.385]]).tolist()
        [[False], [True]]
    """

    def __init__(
        self,
        false_alarms: float | None = None,
        confidence: float | None = None,
        *,
        precision: float | None = None,
        aggregator: str = "mean",
        seed: int = 0,
    ) -> None:
        if precision is None:
            false_alarms = check_alpha(USUAL_FALSE_ALARMS if false_alarms is None else false_alarms, "false_alarms")
        elif false_alarms is None:
            precision = check_alpha(precision, "precision")
            confidence = USUAL_CONFIDENCE if confidence is None else confidence
        else:
            raise SettingError("Labels are ruled in by their false alarms or by their precision. Give one of the two.")
        super().__init__(aggregator, seed, confidence)
        self.false_alarms, self.precision = false_alarms, precision

    def predict(self, scores: ScoresLike, within: GroupsLike | None = None) -> Bools:
        """Rules labels in for new cases.

        Args:
            scores: (M, n, L) or (n, L).
            within: (n,), each case's stratum, if calibration had strata.

        Returns:
            Whether each label is ruled in for each case, (n, L).
        """
        combined, back, strata = self._combine_new(scores, within)
        return self.predict_combined(combined, strata)[:, back]

    def predict_combined(self, combined: Floats, strata: Strata | None = None) -> Bools:
        """As `predict`, for what `combine` gave."""
        return self._by_stratum(combined, strata, RuleIn._above_thresholds)

    def calibrate_draws(
        self, combined: Floats, truth: Truth, rates: Sequence[float], times: Ints
    ) -> list[list["RuleIn"]]:
        """Returns copies that are calibrated at each of several rates and on each of several draws, from one ranking.

        Args:
            combined: what `combine` gave for the calibration rows.
            truth: their truth.
            rates: each stands in the place of `rate`.
            times: (D, n), how often each draw holds each row's unit.
        """

        def calibrate(scores: Floats, own: Truth, rows: Ints | slice) -> Params:
            return {"thresholds": self._thresholds(scores, own, rates, times[:, rows])}

        state = copy(self)._calibrate_strata(combined, truth, calibrate).state
        thresholds = {key: value for key, value in state.items() if key.endswith("thresholds")}

        def model(draw: int, place: int) -> RuleIn:
            own = {key: value[draw, place] for key, value in thresholds.items()}
            rate = {"false_alarms" if self.false_alarms else "precision": rates[place]}
            return copy(self).set_params(**rate).restored(state | own)

        return [[model(draw, place) for draw in range(len(times))] for place in range(len(rates))]

    @property
    def rate(self) -> float:
        """The false-alarm rate or the precision, whichever is promised."""
        return self.false_alarms or self.precision or 0

    @property
    def thresholds(self) -> Floats:
        """The combined score that each label must exceed, (L,), or inf. With strata, the highest of theirs."""
        return np.max([model.state["thresholds"] for model in self._calibrations()], axis=0)

    @property
    def cannot_rule_in(self) -> Bools:
        """The labels that are never ruled in, at least in one stratum, (L,). `why_not` gives the reason."""
        return np.isposinf(self.thresholds)

    @property
    def why_not(self) -> str:
        """Why a label would never be ruled in, as a clause."""
        if self.false_alarms:
            needed = examples_needed(self.false_alarms, self.confidence)
            return f"that takes {needed:,} calibration cases without the label"
        return f"no threshold could be shown to reach a precision of {percent(self.rate)}"

    @property
    def sentence(self) -> str:
        """The promise in words."""
        if self.false_alarms:
            return f"Each label, when absent, is ruled in at most {percent(self.false_alarms)} of the time."
        return (
            f"Each label, when ruled in, is true at least {percent(self.rate)} of the time, "
            "where it is as common as it was in calibration."
        )

    @property
    def _needs_tuning(self) -> bool:
        return self.precision is not None

    def _learn(self, members: Members, truth: Truth) -> Params:
        learned = combining.learn_combining(self.aggregator, members, truth.labels)
        if self.precision is None:
            return learned
        return learned | learn_candidates(combining.combine(self.aggregator, learned, members), truth)

    def _calibrated(self, combined: Floats, truth: Truth) -> Params:
        once = np.ones((1, len(combined)), np.uint8)
        return {"thresholds": self._thresholds(combined, truth, [self.rate], once)[0, 0]}

    def _above_thresholds(self, combined: Floats) -> Bools:
        above = np.empty(combined.shape, bool)

        def compare(rows: slice) -> None:
            np.greater(combined[rows], self.state["thresholds"], out=above[rows])

        each_block(compare, len(combined), combined.shape[1], cells=1 << 19)
        return above

    def _thresholds(self, combined: Floats, truth: Truth, rates: Sequence[float], times: Ints) -> Floats:
        if self.false_alarms:
            return false_alarm_thresholds(combined, truth, rates, times, PerLabel({}, self.confidence, self.seed))
        assert self.confidence
        return precision_thresholds(combined, truth, rates, times, self.state, self.confidence, self.seed)
