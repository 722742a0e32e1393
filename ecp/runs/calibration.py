"""What a predictor keeps of a run's cases: sorted scores and averages, never a row."""

from dataclasses import replace

import numpy as np

from ecp.conformal.arrays import Params, nest
from ecp.conformal.ensemble import ConformalEnsemble
from ecp.conformal.stacking import are_probabilities, learn_stack
from ecp.conformal.table import Table
from ecp.metrics.rates import ratio
from ecp.runs.evaluation import Evaluation, Tuned
from ecp.runs.several import calibrated_on_groups, has_real_cases

UNFAMILIAR = 0.025
"""The share of familiar inputs that may be flagged, where there are enough calibration cases for it."""


def tables(evaluation: Evaluation, guarantee: str | None) -> Params:
    """For single inputs, and for whole groups where the run has real ones. None keeps the evaluation's guarantee."""
    if guarantee:
        evaluation = Tuned(evaluation.run, replace(evaluation.settings, guarantee=guarantee, critical=())).evaluate()
    assert isinstance(evaluation.model, ConformalEnsemble)
    state = nest("rows", evaluation.model.state)
    if has_real_cases(evaluation.run):
        grouped = calibrated_on_groups(evaluation)
        state |= nest("ranks", grouped.ranker.state) | nest("groups", grouped.model.state)
    return state


def to_probability(evaluation: Evaluation) -> Params:
    """Empty where the ensemble's score is a probability already."""
    run, settings = evaluation.run, evaluation.settings
    members = run.scores_of(settings, run.tuning)
    if settings.aggregator == "stack" or (not evaluation.is_rank and all(map(are_probabilities, members))):
        return {}
    return learn_stack(members, run.labels[run.tuning])


def novelty(evaluation: Evaluation) -> Params:
    """The shape of the training rows, and how far from it the calibration rows lie."""
    run, weights = evaluation.run, evaluation.calibration.row_weights
    table = Table.pooled(-run.arrays["places"]()["distances"][evaluation.calibration_rows], weights)
    return run.arrays["novelty"]() | nest("table", table._asdict()) | {"rate": np.array([max(UNFAMILIAR, table.p[0])])}


def figures(evaluation: Evaluation) -> Params:
    """Results on the test rows at each alpha: overall, and each label's sensitivity and false-alarm rate."""
    curve, cases = evaluation.curve, evaluation.truth.row_weights.sum()
    others = cases - curve[0].confusion[1]
    found = {metric: np.array([tally.metrics[metric] for tally in curve]) for metric in curve[0].metrics}
    return found | {
        "alphas": np.array(evaluation.alphas),
        "sensitivity": np.array([tally.label_coverage for tally in curve], np.float32),
        "false_alarms": np.array([ratio(tally.flagged - tally.confusion[0], others) for tally in curve], np.float32),
        "examples": evaluation.truth.examples,
        "others": others,
        "cases": np.array([cases]),
        "macro_auroc": np.array([evaluation.score_metrics["macro_auroc"]]),
    }
