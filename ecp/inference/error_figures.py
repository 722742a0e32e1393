"""How often a calibrated predictor was wrong on test rows: averages, never a row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ecp.conformal.answers import Answers
from ecp.conformal.arrays import Bools, Floats, Ints, Params
from ecp.conformal.guarantees import Guarantee
from ecp.conformal.truth import Truth
from ecp.errors import SettingError
from ecp.inference.cross_fitting import Decisions
from ecp.metrics.curves import OutcomeCurve
from ecp.metrics.decisions import decision_rates
from ecp.metrics.rates import ratio
from ecp.wording import share


@dataclass(frozen=True)
class ErrorFigures:
    """Test results at each of A alphas. Every count is of units: patients, groups or rows."""

    alphas: Floats
    sensitivity: Floats
    """(A, L)"""
    false_alarms: Floats
    """(A, L): how often a label is listed where it is not true."""
    examples: Ints
    """(L,): the cases with each label."""
    others: Floats
    """(L,): the cases without it."""
    cases: Floats
    """(1,): all of them."""
    metrics: Params
    """Each overall metric by name, (A,)."""

    def place(self, alpha: float) -> int:
        """Returns where an alpha stands among those measured."""
        if alpha not in self.alphas:
            raise SettingError(f"This predictor's errors were not measured at α = {alpha:g}.")
        return self.alphas.tolist().index(alpha)

    def metric(self, name: str, alpha: float) -> float:
        """Returns an overall metric, such as `set_size`, at one alpha."""
        return float(self.metrics[name][self.place(alpha)])

    def describe(self, alpha: float) -> list[str]:
        """Says how the sets did, and ruling in if there is any."""
        found = {name: self.metric(name, alpha) for name in self.metrics}
        sentences = [
            f"Of a case's true labels, {share(found['case_coverage'])} were on its list; "
            f"averaged over labels, {share(found['label_coverage'])}. A list held {found['set_size']:.1f} labels."
        ]
        if math.isfinite(found.get("rule_in_precision", math.nan)):
            sentences.append(
                f"Averaged over labels, {share(found['rule_in_sensitivity'])} of true labels and "
                f"{share(found['rule_in_false_alarms'])} of absent ones were ruled in, and "
                f"{share(found['rule_in_precision'])} of ruled-in labels were true."
            )
        return sentences

    def describe_cleared(self, unit: str) -> str:
        """Says how many cases triage cleared, and how many of those were abnormal. Neither depends on alpha."""
        cleared, abnormal = (float(self.metrics[name][0]) for name in ("cleared", "cleared_abnormal"))
        if not cleared:
            return "It cleared no held-out case, so the share of cleared cases that are abnormal is unknown."
        return (
            f"Counted by {unit}, it cleared {share(cleared)} of held-out cases, and {share(abnormal)} of the cleared "
            "ones were abnormal. That share is not promised: it rises where more cases are abnormal."
        )

    def to_arrays(self) -> Params:
        """Returns it as it is stored."""
        return self.metrics | {name: getattr(self, name) for name in _ARRAY_FIELDS}

    @classmethod
    def from_arrays(cls, stored: Params) -> "ErrorFigures":
        """Rebuilds it from what `to_arrays` gave."""
        metrics = {name: array for name, array in stored.items() if name not in _ARRAY_FIELDS}
        return cls(**{name: stored[name] for name in _ARRAY_FIELDS}, metrics=metrics)


_ARRAY_FIELDS = [field.name for field in fields(ErrorFigures) if field.name != "metrics"]


def measure(
    decisions: Decisions, truth: Truth, alphas: Sequence[float], promise: Guarantee, abnormal: Bools
) -> ErrorFigures:
    """Measures the answers that follow from some rows' decisions at the ascending alphas.

    Args:
        decisions: made without the rows' own labels.
        truth: those labels.
        alphas: those that `decisions` counts.
        promise: the guarantee of the sets.
        abnormal: (L,), the labels that make a case abnormal.
    """
    levels, none = decisions.levels, np.zeros(decisions.levels.shape, bool)
    answers = Answers(none, none, none[0], decisions.ruled_in, decisions.cleared).reconciled(abnormal)
    outcomes = OutcomeCurve(np.where(answers.sets, len(alphas), levels), len(alphas), truth, promise).outcomes
    of_sets = {name: np.array([outcome.metrics[name] for outcome in outcomes]) for name in outcomes[0].metrics}
    of_decisions = decision_rates(answers, truth, abnormal).metrics
    cases = truth.row_weights.sum()
    others = cases - outcomes[0].confusion[1]
    wrongly_listed = [outcome.flagged - outcome.confusion[0] for outcome in outcomes]
    return ErrorFigures(
        alphas=np.array(alphas),
        sensitivity=np.array([outcome.label_coverage for outcome in outcomes], np.float32),
        false_alarms=np.array([ratio(wrong, others) for wrong in wrongly_listed], np.float32),
        examples=truth.examples,
        others=others,
        cases=np.array([cases]),
        metrics=of_sets | {name: np.full(len(alphas), value) for name, value in of_decisions.items()},
    )
