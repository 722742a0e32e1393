"""How often ruling labels in, and clearing cases, is right."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ecp.conformal.answers import Answers
from ecp.conformal.arrays import Bools, Floats, Ints, each_block
from ecp.conformal.truth import Truth
from ecp.metrics.rates import Numbers, Rate, rate_over_units, ratio
from ecp.metrics.sets import as_promised, counts_of, row_sums

DECISION_TITLES = {
    "rule_in_sensitivity": "Ruled in, of true labels",
    "rule_in_false_alarms": "Ruled in, of absent labels",
    "rule_in_precision": "True, of ruled-in labels",
    "cleared": "Cleared, of all cases",
    "cleared_missed": "Cleared, of abnormal cases",
    "cleared_abnormal": "Abnormal, of cleared cases",
}


@dataclass(frozen=True)
class LabelRates:
    """A share for each label, and their mean."""

    values: Floats
    """(L,), NaN where a label has nothing to measure."""
    counts: Floats
    """(L,), how many units of equal weight each one rests on."""
    mean: Rate
    """Over the labels that have a value."""

    def of_label(self, column: int) -> Rate:
        """Returns one label's share."""
        return Rate(float(self.values[column]), float(self.counts[column]))


@dataclass(frozen=True)
class DecisionRates:
    """What ruling in and triage achieved. The fields of the one that was not asked for are None."""

    rule_in_sensitivity: LabelRates | None = None
    rule_in_false_alarms: LabelRates | None = None
    rule_in_precision: LabelRates | None = None
    cleared: Rate | None = None
    cleared_missed: Rate | None = None
    """The share of abnormal cases that are cleared."""
    cleared_abnormal: Rate | None = None
    """The share of cleared cases that are abnormal."""

    @property
    def rates(self) -> dict[str, Rate]:
        """Those that were measured, by their keys in `DECISION_TITLES`. Rates of labels are given as their mean."""
        found = {name: rate for name in DECISION_TITLES if (rate := getattr(self, name))}
        return {name: rate.mean if isinstance(rate, LabelRates) else rate for name, rate in found.items()}

    @property
    def metrics(self) -> dict[str, float]:
        """The values of `rates`."""
        return {name: rate.value for name, rate in self.rates.items()}


def decision_rates(answers: Answers, truth: Truth, abnormal: Bools) -> DecisionRates:
    """Compares ruled-in labels and cleared cases with the truth. Each unit weighs 1, as in the promises.

    Args:
        answers: reconciled answers for the truth's rows.
        truth: their true labels.
        abnormal: (L,), the labels that make a case abnormal.

    Examples:
        >>> labels = np.array([[1], [1], [0], [0]], bool)
        >>> ruled_in = np.array([[1], [0], [0], [0]], bool)
        >>> answers = Answers(labels, labels & False, np.ones(1, bool), ruled_in)
        >>> decision_rates(answers, Truth(labels), np.ones(1, bool)).metrics
        {'rule_in_sensitivity': 0.5, 'rule_in_false_alarms': 0.0, 'rule_in_precision': 1.0}
    """
    of_labels: Sequence[LabelRates | None] = [None] * 3
    of_cases: list[Rate] = []
    if answers.ruled_in is not None:
        measure = _rule_in_rates_of_rows if truth.groups is None else _rule_in_rates_of_groups
        of_labels = measure(answers.ruled_in, truth)
    if answers.cleared is not None:
        abnormal_labels = np.bincount(truth.rows[abnormal[truth.columns]], minlength=len(truth.labels))
        cleared, ill = answers.cleared[:, None], abnormal_labels[:, None] > 0
        of_cases = [
            _shares(cleared, np.ones_like(cleared), truth).mean,
            _shares(cleared, ill, truth).mean,
            _shares(ill, cleared, truth).mean,
        ]
    return DecisionRates(of_labels[0], of_labels[1], of_labels[2], *of_cases)


def _rule_in_rates_of_groups(ruled_in: Bools, truth: Truth) -> list[LabelRates]:
    """Sensitivity, false alarms and precision."""
    pairs = (ruled_in, truth.labels), (ruled_in, ~truth.labels), (truth.labels, ruled_in)
    return [_shares(hits, among, truth) for hits, among in pairs]


def _rule_in_rates_of_rows(ruled_in: Bools, truth: Truth) -> list[LabelRates]:
    """The same where each row weighs 1. They then follow from sums over the ruled-in cells and the few true ones."""
    (height, width), found = ruled_in.shape, ruled_in[truth.rows, truth.columns]
    true, right, flagged = truth.examples, np.bincount(truth.columns, found, width), counts_of(ruled_in)[1]

    def of_true(scale: Floats) -> Floats:
        return np.bincount(truth.rows, scale[truth.columns], height).astype(float)

    def of_right(scale: Floats) -> Floats:
        return np.bincount(truth.rows, scale[truth.columns] * found, height).astype(float)

    def rates(hits: Numbers, totals: Numbers, by_row: Callable[[Floats], tuple[Floats, Floats]]) -> LabelRates:
        values, scale = ratio(hits, totals), ratio(np.ones(width), totals, otherwise=0)
        mean = float(np.nanmean(values)) if np.any(totals) else math.nan
        return LabelRates(
            values, np.array(totals, float), Rate(mean, rate_over_units(*by_row(scale), scale.sum()).count)
        )

    return [
        rates(right, true, lambda scale: (of_right(scale), of_true(scale))),
        rates(
            flagged - right,
            height - true,
            lambda scale: (row_sums(ruled_in, scale) - of_right(scale), scale.sum() - of_true(scale)),
        ),
        rates(right, flagged, lambda scale: (of_right(scale), row_sums(ruled_in, scale))),
    ]


def _shares(hits: Bools, among: Bools, truth: Truth) -> LabelRates:
    """For each column, the share of hits among the marked rows. A unit's weight of 1 is spread over those."""
    weighed, width = as_promised(truth), hits.shape[1]
    values, counts = np.empty((2, width))

    def measure(columns: slice) -> tuple[Floats, Floats, float]:
        weights: Floats = among[:, columns].astype(np.float32)
        weights = weights / np.maximum(_unit_sums(weights, weighed.units), 1)[weighed.units]
        found, totals = _unit_sums(weights * hits[:, columns], truth.units), _unit_sums(weights, truth.units)
        total, squares = np.einsum("ul->l", totals), np.einsum("ul,ul->l", totals, totals)
        values[columns] = ratio(np.einsum("ul->l", found), total)
        counts[columns] = ratio(total**2, squares, otherwise=0)
        scale = ratio(np.ones(len(total)), total, otherwise=0)
        return found @ scale, totals @ scale, squares @ scale**2

    parts = each_block(measure, width, len(hits), cells=1 << 20)
    unit_hits, unit_totals, squared_weights = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
    return LabelRates(values, counts, rate_over_units(unit_hits, unit_totals, squared_weights))


def _unit_sums(values: Floats, units: Ints) -> Floats:
    order = np.argsort(units, kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    return np.add.reduceat(values[order], starts, axis=0, dtype=float)
