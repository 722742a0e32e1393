"""Whether test cases bear out a promise: overall, label by label, and in one sentence."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from ecp.conformal.arrays import Bools, Floats
from ecp.conformal.bounds import conformal_rank, threshold_rank
from ecp.evaluation.calibrated_split import CalibratedSplit
from ecp.metrics.rates import Rate
from ecp.metrics.sets import TITLES, SetOutcomes
from ecp.metrics.shortfall import (
    FALSE_ALARMS,
    SHORT,
    coverage_quantile,
    holm,
    shortfall_chance,
    statuses,
    whole_trials,
)
from ecp.wording import count, percent, share, some

HALF_OF_FALSE_ALARMS = FALSE_ALARMS / 2
"""The overall test and the labels' tests share one headline, so each gets half of its risk."""


@dataclass(frozen=True)
class Verdict:
    """The promise beside what the test rows show."""

    metric: str
    promised: float | None
    """None for a method without a guarantee."""
    target: float
    """The promise, or where there is none, 1 - alpha."""
    achieved: Rate
    short_overall: bool
    short_labels: tuple[str, ...]
    """The names of the labels that fall short of a promise of their own."""
    short_strata: tuple[str, ...] = ()
    """The strata within which the promised coverage falls short."""

    @property
    def kept(self) -> bool:
        """Whether nothing was found short."""
        return not (self.short_overall or self.short_labels or self.short_strata)

    @property
    def status(self) -> str:
        """One of "as expected", "too few to tell" and "short"."""
        return str(statuses(not self.kept, self.achieved.interval[0], self.target))


def judge(evaluation: CalibratedSplit, alpha: float) -> Verdict:
    """Tests the promised coverage overall, by label and by stratum, with one 5% risk of a false alarm in all."""
    outcomes, names = evaluation.outcomes(alpha), evaluation.run.vocabulary.names
    achieved, target = outcomes.coverage(evaluation.metric), evaluation.target(alpha)
    labels = tuple(names[label] for label in np.flatnonzero(short_labels(evaluation, alpha)))
    overall = chance_of_coverage(evaluation, alpha, outcomes) <= HALF_OF_FALSE_ALARMS
    strata = _short_strata(evaluation, alpha)
    return Verdict(evaluation.metric, evaluation.promised(alpha), target, achieved, overall, labels, strata)


def chance_of_coverage(evaluation: CalibratedSplit, alpha: float, outcomes: SetOutcomes) -> float:
    """Returns the chance that some test rows are covered as little as this, were the target kept for them."""
    rate = outcomes.coverage(evaluation.metric)
    calibrated = calibration_trials(evaluation, outcomes, rate)
    return float(shortfall_chance(rate.value, rate.count, calibrated, 1 - evaluation.target(alpha))[0])


def _short_strata(evaluation: CalibratedSplit, alpha: float) -> tuple[str, ...]:
    if (strata := evaluation.truth.strata) is None:
        return ()
    tested = {name: rows for name, rows in strata.rows_by_name().items() if len(rows)}
    chances = [chance_of_coverage(evaluation, alpha, evaluation.subgroup(alpha, rows)) for rows in tested.values()]
    return tuple(compress(tested, holm(np.array(chances), _risk_of_parts(evaluation))))


def _risk_of_parts(evaluation: CalibratedSplit) -> float:
    """The labels' risk of a false alarm. Where there are strata, those take half of it."""
    return HALF_OF_FALSE_ALARMS if evaluation.truth.strata is None else HALF_OF_FALSE_ALARMS / 2


def headline(evaluation: CalibratedSplit, alpha: float) -> str:
    """Returns the verdict as a sentence, for the terminal, the dashboard and the report. It may hold labels' names."""
    verdict = judge(evaluation, alpha)
    aim = f"Promised {percent(verdict.promised)}" if verdict.promised else f"Aimed at {percent(verdict.target)}"
    places = []
    if labels := verdict.short_labels:
        places.append(f"{SHORT} for {count(len(labels), 'label')} ({some(labels, 3)})")
    if verdict.short_strata:
        places.append(f"{SHORT} where {evaluation.settings.within} is {some(verdict.short_strata, 3)}")
    if places and verdict.short_overall:
        places.insert(0, f"{SHORT} overall")
    outcome = ", and ".join(places) or verdict.status
    return (
        f"{aim} {TITLES[verdict.metric].lower()} and achieved {share(verdict.achieved.value)} "
        f"on {count(len(evaluation.rows), 'test row')}: {outcome}."
    )


def label_targets(evaluation: CalibratedSplit, alpha: float) -> Floats:
    """Returns the coverage that each label is promised on its own; NaN where it has no such promise."""
    return np.array([evaluation.promise.target(own) for own in evaluation.label_alphas(alpha).tolist()])


def label_miss_rates(evaluation: CalibratedSplit, alpha: float) -> Floats:
    """Returns the most that each label misses on average, given its calibration examples; NaN without a promise."""
    own, examples = evaluation.label_alphas(alpha), evaluation.calibration.examples
    if not evaluation.model.calibrates_last or evaluation.settings.within:
        return own  # a bound on a vote, or on several strata, which is no single rank
    # A confidence mostly lowers the rank. Coverage above the target is never short, so that is not held against it.
    levels, confidence = np.nan_to_num(own), evaluation.settings.confidence
    ranks = np.maximum(conformal_rank(levels, examples), threshold_rank(levels, examples, confidence))
    return np.where(np.isnan(own), np.nan, ranks / (examples + 1))


def short_labels(evaluation: CalibratedSplit, alpha: float) -> Bools:
    """Says which labels fall short of their own promise, by exact tails with Holm's correction."""
    rates, tested = label_miss_rates(evaluation, alpha), evaluation.truth.examples
    judged = (rates > 0) & (tested > 0)
    coverage, calibrated = evaluation.outcomes(alpha).label_coverage, evaluation.calibration.examples
    chances = shortfall_chance(coverage[judged], tested[judged], calibrated[judged], rates[judged])
    short = np.zeros(len(rates), bool)
    short[judged] = holm(chances, _risk_of_parts(evaluation))
    return short


def calibration_trials(evaluation: CalibratedSplit, outcomes: SetOutcomes, rate: Rate) -> float:
    """Says how many independent trials the calibration units are worth, if each is worth as much as a measured unit.

    With strata, a part of the test rows may rest on only its own share of the calibration units.
    """
    served = outcomes.truth if evaluation.truth.strata is None else evaluation.truth
    return rate.count * evaluation.calibration.labelled_weights.sum() / max(served.labelled_weights.sum(), 1)


def has_one_threshold(evaluation: CalibratedSplit) -> bool:
    """Says whether one calibrated rank decides on a label, as the laws of coverage need."""
    return evaluation.model.calibrates_last and not (evaluation.settings.within or evaluation.rule_in)


def expected_miss_rate(evaluation: CalibratedSplit, alpha: float) -> float | None:
    """The mean over splits, which is below alpha as a threshold is a whole rank. None where theory only bounds it."""
    truth, settings = evaluation.calibration, evaluation.settings
    if not has_one_threshold(evaluation) or settings.critical or not evaluation.truth.examples.any():
        return None
    if evaluation.promise.for_each_label:
        examples = truth.examples[evaluation.truth.examples > 0]
        return float(np.mean(threshold_rank(alpha, examples, settings.confidence) / (examples + 1)))
    if settings.confidence:
        return None
    units = evaluation.promise.unit_count(truth)
    return max(0, alpha - evaluation.promise.target(alpha) / (units + 1))


def expected_bands(evaluation: CalibratedSplit) -> list[tuple[float, float]]:
    """For each alpha, where at least 95% of splits land if the target is kept. At or below it is short overall."""
    return [_band(evaluation, *point) for point in zip(evaluation.alphas, evaluation.curve.outcomes, strict=True)]


def _band(evaluation: CalibratedSplit, alpha: float, outcomes: SetOutcomes) -> tuple[float, float]:
    rate = outcomes.coverage(evaluation.metric)
    trials = rate.count, calibration_trials(evaluation, outcomes, rate)
    least_kept = coverage_quantile(HALF_OF_FALSE_ALARMS, *trials, 1 - evaluation.target(alpha))
    low = max(0, least_kept - 1 / max(1, int(whole_trials(rate.count))))
    expected = expected_miss_rate(evaluation, alpha)
    return low, 1.0 if expected is None else coverage_quantile(1 - HALF_OF_FALSE_ALARMS, *trials, expected)
