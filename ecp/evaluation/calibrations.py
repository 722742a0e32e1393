"""A tuned method calibrated on some held-out rows, and again on bootstrap draws of their units."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ecp.conformal.arrays import Ints, concatenated_ranges, each_block, segment_starts
from ecp.conformal.method import SetMethod
from ecp.conformal.rule_in import RuleIn
from ecp.conformal.taken_rows import taken_rows, taken_truth
from ecp.conformal.truth import Truth
from ecp.evaluation.held_out import Calibration, HeldOutScores

FEWEST_DRAWS, MOST_DRAWS = 12, 40
CALIBRATION_CELLS = 100_000_000
"""The scores that all draws together may read, beyond the fewest draws."""
FALSE_ALARM_RATES = (0.01, 0.02, 0.05, 0.1, 0.2)
PRECISIONS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
"""These two are the rates of ruling in that menus offer."""


def drawn_rows(truth: Truth, random: np.random.Generator) -> tuple[Ints, Ints | None]:
    """Draws as many units as there are, with replacement. Returns their rows, and with groups, each one's unit."""
    sizes = np.bincount(truth.units)
    drawn = np.sort(random.integers(len(sizes), size=len(sizes)))
    if truth.groups is None:
        return drawn, None
    places = concatenated_ranges(segment_starts(sizes)[drawn], sizes[drawn])
    return np.argsort(truth.units, kind="stable")[places], np.repeat(np.arange(len(drawn)), sizes[drawn])


class Calibrations:
    """The calibrations of one method on one set of rows. Settings that differ only in their decisions can share them.

    The draws depend on the rows alone, so two methods on one split can be compared draw by draw.

    Args:
        tuned: the method and its scores.
        places: those of the calibration rows among the held-out rows.
        truth: theirs.
        for_menus: calibrates ruling in at all the rates that menus offer at once, so that the next one is at hand.
    """

    def __init__(self, tuned: HeldOutScores, places: Ints | slice, truth: Truth, for_menus: bool = False) -> None:
        self.truth, self.scores = truth, tuned.shared.of(places)
        self._tuned_model, self._for_menus = tuned.model, for_menus
        self._model = copy(tuned.model).calibrate_combined(self.scores, truth)
        self._rule_ins: dict[tuple[bool, float | None, float | None], list[RuleIn]] = {}

    def own(self, rule_in: RuleIn | None) -> Calibration:
        """Returns the method and a tuned way of ruling in, calibrated on the rows as they are."""
        return Calibration(self._model, rule_in and self._calibrated_rule_ins(rule_in, on_draws=False)[0])

    def drawn(self, rule_in: RuleIn | None) -> list[Calibration]:
        """Returns them calibrated on each bootstrap draw."""
        rule_ins: Sequence[RuleIn | None] = [None] * len(self._draws)
        if rule_in:
            rule_ins = self._calibrated_rule_ins(rule_in, on_draws=True)
        return list(map(Calibration, self._drawn_models, rule_ins))

    @cached_property
    def _draws(self) -> list[tuple[Ints, Ints | None]]:
        random = np.random.default_rng(0)
        count = np.clip(CALIBRATION_CELLS // self.truth.labels.size, FEWEST_DRAWS, MOST_DRAWS)
        return [drawn_rows(self.truth, random) for _ in range(count)]

    @cached_property
    def _drawn_models(self) -> list[SetMethod]:
        draws = self._draws

        def calibrated(place: slice) -> SetMethod:
            rows, units = draws[place.start]
            truth = taken_truth(self.truth, rows, units)
            return copy(self._tuned_model).calibrate_combined(taken_rows(self.scores, rows), truth)

        return each_block(calibrated, len(draws), self.truth.labels.size, cells=1)

    def _calibrated_rule_ins(self, tuned: RuleIn, on_draws: bool) -> list[RuleIn]:
        """One model for each draw, or one for the rows as they are."""
        key = on_draws, tuned.false_alarms, tuned.precision
        if key not in self._rule_ins:
            offered = FALSE_ALARM_RATES if tuned.false_alarms else PRECISIONS
            rates = offered if self._for_menus and tuned.rate in offered else [tuned.rate]
            draws = [rows for rows, _ in self._draws] if on_draws else [np.arange(len(self.scores))]
            times = np.array([np.bincount(rows, minlength=len(self.scores)) for rows in draws], np.uint8)
            by_rate = tuned.calibrate_draws(np.asarray(self.scores), self.truth, rates, times)
            self._rule_ins |= {(on_draws, models[0].false_alarms, models[0].precision): models for models in by_rate}
        return self._rule_ins[key]
