"""The four guarantees. Each turns calibration scores into a table; docs/guarantees.md has the proofs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ecp.conformal.arrays import Floats, Params
from ecp.conformal.table import Table
from ecp.conformal.truth import Truth


@dataclass(frozen=True)
class Guarantee:
    promise: str
    """A sentence with a `{target}` field."""
    metric: str
    """The metric that measures the promise."""
    table: Callable[[Floats, Truth, Params], Table]
    """From the scores of the true cells, and what tuning rows have fixed."""


def per_label(scores: Floats, truth: Truth, _: Params | None = None) -> Table:
    return Table.build(scores, truth.label_weights, truth.columns, truth.labels.shape[1])


def _per_case(scores: Floats, truth: Truth, _: Params) -> Table:
    return Table.pooled(scores, truth.case_weights)


def _balanced(scores: Floats, truth: Truth, balance: Params) -> Table:
    prevalence, cap = balance["prevalence"], balance["cap"].item()
    return Table.pooled(scores / prevalence[truth.columns], truth.balanced_weights(prevalence, cap), cap)


def _all_labels(scores: Floats, truth: Truth, _: Params) -> Table:
    return Table.pooled(truth.row_minimum(scores), truth.labelled_weights)


def learn_balance(truth: Truth) -> Params:
    """The prevalences and the cap on a unit's weight that `balanced` needs, from tuning rows.

    The cap is what the guarantee pays for the unseen test unit. It is held to 1% of the
    tuning weight, so that one very rare label cannot force every label into every set.
    """
    floor = 2  # examples
    prevalence = np.maximum(truth.labels.sum(axis=0), floor) / max(len(truth.labels), floor)
    weights = truth.unit_totals(1 / prevalence[truth.columns])
    weights = weights[weights > 0] if weights.any() else np.ones(1)
    cap = max(min(np.quantile(weights, 0.995), 0.01 * weights.sum()), np.median(weights))
    return {"prevalence": prevalence.astype(np.float32), "cap": np.array([cap])}


def totals(probabilities: Floats) -> Floats:
    """Each case's expected number of labels. Contiguous rows add up in one order, so equal rows get equal totals."""
    return np.ascontiguousarray(probabilities).sum(axis=-1, keepdims=True)


def crowd(probabilities: Floats, total: Floats, crowding: float) -> Floats:
    """What to divide a probability by, to get the label's expected share of its case's labels."""
    return 1 + crowding * (total - probabilities)


def learn_crowding(probabilities: Floats, truth: Truth) -> float:
    """`per-case` counts a label for less among many others. Tuning rows say how much ranking should heed that."""

    def cost(crowding: float) -> float:
        shares = probabilities / crowd(probabilities, totals(probabilities), crowding)
        table = _per_case(shares[truth.rows, truth.columns], truth, {})
        return np.log1p([np.count_nonzero(shares >= table.thresholds(a)) for a in np.arange(5, 21, 1.5) / 100]).mean()

    return min((0.0, 0.3, 1.0), key=cost)


GUARANTEES = {
    "per-label": Guarantee(
        "Each label, when true, is in the set at least {target} of the time.", "label_coverage", per_label
    ),
    "per-case": Guarantee(
        "On average, a set holds at least {target} of its case's true labels.", "case_coverage", _per_case
    ),
    "balanced": Guarantee(
        "Sets hold at least {target} of true labels, with rare labels counting for more.",
        "balanced_coverage",
        _balanced,
    ),
    "all-labels": Guarantee(
        "At least {target} of cases have every true label in their set.", "all_labels_coverage", _all_labels
    ),
}
