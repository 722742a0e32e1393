"""Whether test cases bear out the promises of ruling in and of triage, as figures and in words."""

from dataclasses import dataclass

import numpy as np

from ecp.conformal.arrays import Bools, Floats
from ecp.conformal.rule_in import RuleIn
from ecp.conformal.triage import Triage
from ecp.evaluation.calibrated_split import CalibratedSplit
from ecp.evaluation.verdicts import HALF_OF_FALSE_ALARMS
from ecp.metrics.decisions import DECISION_TITLES, LabelRates
from ecp.metrics.rates import Numbers, Rate, exact_interval
from ecp.metrics.shortfall import COUNTLESS, FALSE_ALARMS, SHORT, holm, shortfall_chance, statuses
from ecp.wording import count, percent, share, some

CANNOT_RULE_IN, CANNOT_CLEAR = "cannot be ruled in", "cannot be cleared"


@dataclass(frozen=True)
class DecisionFigure:
    """One measured rate with its 95% interval, which is for the thresholds at hand."""

    name: str
    title: str
    value: float
    low: float
    high: float
    promise: str = ""
    """Such as "at most 5%". It and the verdict are empty where nothing is promised of this rate."""
    verdict: str = ""


@dataclass(frozen=True)
class DecisionVerdicts:
    """All that is said of ruling in and triage. Each of the two risks a false "short" 5% of the time."""

    figures: list[DecisionFigure]
    sentences: list[str]
    """The results, and then `impossible`."""
    impossible: list[str]
    """What was asked for and cannot be given, and why."""
    by_label: list[str]
    """Each label's verdict on ruling in. Empty where that was not asked for."""


def judge_decisions(evaluation: CalibratedSplit) -> DecisionVerdicts:
    """Tests the promises of ruling in and of triage, where they were asked for."""
    rates, rule_in, triage = evaluation.decisions.rates, evaluation.rule_in, evaluation.triage
    judged, sentences = {}, []
    by_label: list[str] = []
    if rule_in:
        name = "rule_in_false_alarms" if rule_in.false_alarms else "rule_in_precision"
        verdict, by_label = _judge_rule_in(evaluation, rule_in, getattr(evaluation.decisions, name))
        bound = "at most" if rule_in.false_alarms else "at least"
        judged[name] = f"{bound} {percent(rule_in.rate)}", verdict
        sentences.append(_rule_in_sentence(evaluation, verdict, by_label))
    if triage:
        verdict = _judge_triage(evaluation, triage)
        judged["cleared_missed"] = f"at most {percent(triage.alpha)}", verdict
        sentences.append(_triage_sentence(rates, verdict))
    figures = [
        DecisionFigure(name, DECISION_TITLES[name], rate.value, *_interval(rate), *judged.get(name, ("", "")))
        for name, rate in rates.items()
    ]
    impossible = _impossible(evaluation)
    return DecisionVerdicts(figures, sentences + impossible, impossible, by_label)


def _judge_rule_in(evaluation: CalibratedSplit, rule_in: RuleIn, rates: LabelRates) -> tuple[str, list[str]]:
    """Tests the mean over labels and each label, with half of the risk each. The last of each array is the mean's."""
    values, counts = np.r_[rates.values, rates.mean.value], np.r_[rates.counts, rates.mean.count]
    if rule_in.false_alarms:
        right, target, calibrated = 1 - values, 1 - rule_in.false_alarms, _calibration_trials(evaluation, counts)
    else:
        right, target, calibrated = values, rule_in.precision or 0, np.full(len(counts), COUNTLESS)
    below, chances = right < target, np.ones(len(right))
    chances[below] = shortfall_chance(right[below], counts[below], calibrated[below], 1 - target)
    short: Bools = holm(chances[:-1], HALF_OF_FALSE_ALARMS)
    short = np.r_[short, short.any() or chances[-1] <= HALF_OF_FALSE_ALARMS]
    verdicts = statuses(short, exact_interval(right, counts)[0], target)
    never = np.r_[rule_in.cannot_rule_in, rule_in.cannot_rule_in.all()]
    *by_label, overall = np.where(never & ~short, CANNOT_RULE_IN, verdicts).tolist()
    return overall, by_label


def _judge_triage(evaluation: CalibratedSplit, triage: Triage) -> str:
    missed = evaluation.decisions.rates["cleared_missed"]
    calibrated = _calibration_trials(evaluation, missed.count)
    short = shortfall_chance(1 - missed.value, missed.count, calibrated, triage.alpha)[0] <= FALSE_ALARMS
    if triage.cannot_clear and not short:
        return CANNOT_CLEAR
    return str(statuses(short, 1 - missed.interval[1], 1 - triage.alpha))


def _calibration_trials(evaluation: CalibratedSplit, tested: Numbers) -> Floats:
    """How many trials the calibration units are worth, if each is worth as much as a test unit."""
    return np.multiply(tested, evaluation.calibration.row_weights.sum() / evaluation.truth.row_weights.sum())


def _interval(rate: Rate) -> tuple[float, float]:
    return rate.interval if rate.count else (np.nan, np.nan)


def _rule_in_sentence(evaluation: CalibratedSplit, verdict: str, by_label: list[str]) -> str:
    found = evaluation.decisions.metrics
    if np.isnan(found["rule_in_precision"]):
        return "No label is ruled in for any test case."
    names = evaluation.run.vocabulary.names
    if short := [name for name, own in zip(names, by_label, strict=True) if own == SHORT]:
        verdict = f"{SHORT} for {count(len(short), 'label')} ({some(short, 3)})"
    elif verdict == CANNOT_RULE_IN:
        verdict = "not in every stratum"
    return (
        f"Averaged over labels, ruling in finds {share(found['rule_in_sensitivity'])} of true labels, with "
        f"{share(found['rule_in_false_alarms'])} false alarms and a precision of "
        f"{share(found['rule_in_precision'])}: {verdict}."
    )


def _triage_sentence(rates: dict[str, Rate], verdict: str) -> str:
    if not rates["cleared"].value:
        return "No test case is cleared."
    outcome = "not in every stratum" if verdict == CANNOT_CLEAR else verdict
    return (
        f"Triage clears {share(rates['cleared'].value)} of cases, and {share(rates['cleared_missed'].value)} of the "
        f"abnormal ones: {outcome}. Of the cleared cases, {share(rates['cleared_abnormal'].value)} are abnormal."
    )


def _impossible(evaluation: CalibratedSplit) -> list[str]:
    within, rule_in, triage = evaluation.settings.within, evaluation.rule_in, evaluation.triage
    where = f" for at least one value of {within}" if within else ""
    sentences = []
    if rule_in and rule_in.cannot_rule_in.any():
        names = [evaluation.run.vocabulary.names[label] for label in np.flatnonzero(rule_in.cannot_rule_in)]
        sentences.append(f"{count(len(names), 'label')} ({some(names, 3)}) {CANNOT_RULE_IN}{where}: {rule_in.why_not}.")
    if triage and triage.cannot_clear:
        sentences.append(f"No case can be cleared{where}: {triage.why_not}.")
    return sentences
