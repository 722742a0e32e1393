"""Exact one-sided tests of each of a predictor's promises on labelled cases."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ecp.conformal.answers import Answers
from ecp.conformal.arrays import Floats
from ecp.conformal.ensemble import ConformalEnsemble
from ecp.conformal.truth import Truth
from ecp.inference.batch import Batch
from ecp.inference.predictor import Predictor
from ecp.metrics.decisions import decision_rates
from ecp.metrics.rates import Rate, exact_interval
from ecp.metrics.sets import TITLES, SetOutcomes
from ecp.metrics.shortfall import COUNTLESS, FALSE_ALARMS, detectable_shortfall, holm, shortfall_chance, statuses

COVERAGE = "In the set, when true"
NO_FALSE_ALARM = "Not ruled in, when absent"
PRECISION = "True, when ruled in"
NOT_CLEARED = "Not cleared, when abnormal"


@dataclass(frozen=True)
class _Promise:
    title: str
    label: str
    target: float
    achieved: Rate
    calibrated: float
    """How many independent trials its threshold rests on."""
    stratum: str = ""


def judge_promises(predictor: Predictor, batch: Batch, alpha: float) -> pd.DataFrame:
    """Returns a row for each promise, label and stratum. Together they risk one false "short" in 20 checks."""
    promises = list(_all_promises(predictor, batch, alpha))
    targets, calibrated = _column(promises, "target"), _column(promises, "calibrated")
    achieved, cases = np.array([(promise.achieved.value, promise.achieved.count) for promise in promises]).T
    tested = cases > 0
    chances = shortfall_chance(achieved, cases, calibrated, 1 - targets)
    short = np.zeros(len(promises), bool)
    short[tested] = holm(chances[tested])
    low, high = exact_interval(achieved, cases)
    level = FALSE_ALARMS / max(tested.sum(), 1)
    trials = zip(cases, calibrated, 1 - targets, strict=True)
    return pd.DataFrame(
        {
            "promise": [promise.title for promise in promises],
            "label": [promise.label for promise in promises],
            "stratum": [promise.stratum for promise in promises],
            "promised": targets,
            "achieved": achieved,
            "low": low,
            "high": high,
            "cases": cases,
            "detectable": [detectable_shortfall(level, *own) for own in trials],
            "verdict": statuses(short, low, targets),
        }
    )


def _column(promises: list[_Promise], field: str) -> Floats:
    return np.array([getattr(promise, field) for promise in promises], float)


def _all_promises(predictor: Predictor, batch: Batch, alpha: float) -> Iterator[_Promise]:
    model, strata = predictor.model(), batch.truth.strata
    for name, rows in (strata.rows_by_name() if strata else {"": batch.labelled}).items():
        if not (labelled := np.intersect1d(rows, batch.labelled)).size:
            continue
        outputs = replace(batch.outputs.take(labelled), strata=None)
        answers = predictor.decide(outputs, alpha, within=name or None).answers
        own, truth = model.stratum(name) if name else model, replace(batch.truth.take(labelled), strata=None)
        found = [
            *_set_promises(predictor, own, answers, truth, alpha),
            *_decisions(predictor, own, answers, truth, name),
        ]
        yield from (replace(promise, stratum=name) for promise in found)


def _set_promises(
    predictor: Predictor, model: ConformalEnsemble, answers: Answers, truth: Truth, alpha: float
) -> Iterator[_Promise]:
    guarantee, outcomes = model.promise, SetOutcomes.of(answers.sets, truth, model.promise)
    overall = outcomes.coverage(guarantee.metric)
    calibrated = overall.count * model.examples.sum() / max(truth.examples.sum(), 1)
    yield _Promise(TITLES[guarantee.metric], "", guarantee.target(alpha), overall, calibrated)
    own_alphas = model.label_alphas(alpha)
    for label in np.flatnonzero(~np.isnan(own_alphas)):
        rate = Rate(float(outcomes.label_coverage[label]), float(truth.examples[label]))
        title, target = predictor.vocabulary.titles[label], guarantee.target(own_alphas[label])
        yield _Promise(COVERAGE, title, target, rate, float(model.examples[label]))


def _decisions(
    predictor: Predictor, model: ConformalEnsemble, answers: Answers, truth: Truth, stratum: str
) -> Iterator[_Promise]:
    settings, vocabulary = predictor.default, predictor.vocabulary
    rates = decision_rates(answers, truth, vocabulary.abnormal)
    for label, title in enumerate(vocabulary.titles):
        if settings.false_alarms and rates.rule_in_false_alarms:
            negatives = max(predictor.calibration_units(stratum) - model.examples[label], 0)
            spared = _opposite(rates.rule_in_false_alarms.of_label(label))
            yield _Promise(NO_FALSE_ALARM, title, 1 - settings.false_alarms, spared, negatives)
        if settings.precision and rates.rule_in_precision:
            yield _Promise(PRECISION, title, settings.precision, rates.rule_in_precision.of_label(label), COUNTLESS)
    if settings.clear and rates.cleared_missed:
        fewest_abnormal = float(model.examples[vocabulary.abnormal].max(initial=0))
        yield _Promise(NOT_CLEARED, "", 1 - settings.clear, _opposite(rates.cleared_missed), fewest_abnormal)


def _opposite(rate: Rate) -> Rate:
    return Rate(1 - rate.value, rate.count)
