"""Metrics of prediction sets, at one alpha."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, each_block
from ecp.conformal.guarantees import GUARANTEES, Guarantee, PerCase, PerLabel, Trials
from ecp.conformal.truth import Truth
from ecp.metrics.rates import Rate, ratio, weighted_rate

T = TypeVar("T")

FOUND, EXTRA, MISSED, OUT, UNLISTED = "In the set, true", "In the set, not true", "Missed", "Ruled out", "Not listed"
"""What can become of one label in one case."""

COVERAGES = {kind.metric: kind for kind in GUARANTEES.values()}
"""Each coverage metric, with the guarantee that it measures."""
TITLES = {
    **{metric: kind.metric_title for metric, kind in COVERAGES.items()},
    "set_size": "Set size",
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "sample_f1": "Sample F1",
    "exact_match": "Exact match",
    "hamming_loss": "Hamming loss",
    "macro_auroc": "Macro AUROC",
    "macro_average_precision": "Macro average precision",
    "ece": "ECE",
    "mce": "MCE",
    "brier": "Brier score",
    "observed_unconfidence": "Observed unconfidence",
    "observed_fuzziness": "Observed fuzziness",
}


def coverages_beside(promised: str) -> list[str]:
    """Lists the promised metric, and then the two coverages that are always shown with it."""
    return list(dict.fromkeys([promised, PerLabel.metric, PerCase.metric]))


def case_f1(hits: Ints, sizes: Ints) -> Floats:
    """Computes F1 from each case's hits, and its predicted plus its true labels. Empty against empty is 1."""
    return np.where(sizes > 0, 2 * hits / np.maximum(sizes, 1), 1)


def label_f1(hits: Floats, true: Floats, flagged: Floats) -> Floats:
    """Computes F1 from the weights of each label's covered, true and listed rows. With none of them it is 0."""
    return ratio(2 * hits, true + flagged, otherwise=0)


def covered_share(trials: Trials) -> float:
    """Returns the share of the trials' weight that is covered; NaN without a trial."""
    covered, weights, _ = trials
    return float((weights * covered).sum() / weights.sum()) if len(covered) else math.nan


def measurable(promise: Guarantee | None) -> dict[str, Guarantee]:
    """Returns a tuned guarantee, if any, and those that need no tuning, by the names of their metrics."""
    found = {kind.metric: kind() for kind in GUARANTEES.values() if not kind.needs_tuning}
    return found | {promise.metric: promise} if promise else found


def as_promised(truth: Truth) -> Truth:
    """Returns the truth as promises weigh it: a group with rows in two strata is one unit in each."""
    if truth.strata is None or truth.groups is None:
        return truth
    return Truth(truth.labels, truth.units * len(truth.strata.names) + truth.strata.codes)


@dataclass(frozen=True)
class SetOutcomes:
    """Some sets compared with the truth. Where rows come in groups, each group weighs 1."""

    truth: Truth
    covered: Bools
    """For each true cell, whether it is in its set."""
    sizes: Ints
    """The size of each row's set."""
    flagged: Floats
    """For each label, the weight of the rows whose set has it."""
    weighed: Truth
    """The truth `as_promised`, which weighs the coverages. Their intervals still count whole groups."""
    promise: Guarantee | None = None
    """The guarantee that the sets were made for, as tuned. Those that need no tuning are always measured."""

    @classmethod
    def of(cls, sets: Bools, truth: Truth, promise: Guarantee | None = None) -> Self:
        """Compares (n, L) sets with the truth."""
        sizes, flagged = counts_of(sets)
        if truth.groups is not None:
            weights = truth.row_weights.astype(np.float32)
            flagged = np.sum(_on_numbers(sets, lambda rows, block: weights[rows] @ block), axis=0, dtype=float)
        return cls(truth, sets[truth.rows, truth.columns], sizes, flagged, as_promised(truth), promise)

    def coverage(self, metric: str) -> Rate:
        """Returns one of `COVERAGES` as a rate, which has an interval."""
        hits, weights, rows = self._trials(metric)
        return weighted_rate(hits, weights, self.truth.units[rows])

    @cached_property
    def missed(self) -> Ints:
        """How many true labels each row's set lacks."""
        return np.bincount(self.truth.rows[~self.covered], minlength=len(self.sizes))

    @cached_property
    def label_coverage(self) -> Floats:
        """Each label's sensitivity; NaN without a positive."""
        return ratio(self._by_label(self.weighed.label_weights * self.covered), self.weighed.examples)

    @cached_property
    def confusion(self) -> tuple[Floats, Floats]:
        """For each label, the weight of its covered rows and of all its true rows."""
        weights = self.truth.row_weights[self.truth.rows]
        return self._by_label(weights * self.covered), self._by_label(weights)

    @property
    def precision(self) -> Floats:
        """For each label, the share of the sets with it in which it is true."""
        return ratio(self.confusion[0], self.flagged)

    @property
    def row_f1(self) -> Floats:
        """Each row's F1. An empty set for a case without labels counts as 1."""
        return case_f1(self.truth.sizes - self.missed, self.sizes + self.truth.sizes)

    def mean(self, values: Floats | Ints | Bools) -> float:
        """Averages one value a row, so that each unit weighs 1."""
        return float((values * self.truth.row_weights).sum() / self.truth.row_weights.sum())

    def error(self, values: Floats | Ints) -> float:
        """Returns the standard error of the `mean` of the rows' values."""
        shares = self.truth.row_weights / self.truth.row_weights.sum()
        return float(np.linalg.norm(np.bincount(self.truth.units, shares * (values - self.mean(values)))))

    def f1_error(self, sets: Bools) -> float:
        """Returns the standard error of macro-F1, from each row's influence on it (the delta method)."""
        (hits, true), truth = self.confusion, self.truth
        scale = ratio(np.full(len(hits), truth.row_weights.sum() / len(hits)), true + self.flagged, otherwise=0)
        f1 = label_f1(hits, true, self.flagged)
        as_true = np.bincount(truth.rows, (2 * self.covered - f1[truth.columns]) * scale[truth.columns], len(sets))
        return self.error(as_true - row_sums(sets, f1 * scale))

    @property
    def unit_count(self) -> int:
        """The number of groups, or of rows where there are none."""
        return int(self.truth.units.max(initial=-1)) + 1

    def metric(self, name: str) -> float:
        """Returns one of `metrics`, without the work of the others where that can be saved."""
        if name in self._guarantees:
            return covered_share(self._trials(name))
        if name == "set_size":
            return self.mean(self.sizes)
        if name == "macro_f1":
            return float(label_f1(*self.confusion, self.flagged).mean())
        return self.metrics[name]

    @cached_property
    def metrics(self) -> dict[str, float]:
        """Every metric of the sets, by its name."""
        hits, true = self.confusion
        errors = self.sizes - self.truth.sizes + 2 * self.missed
        return {name: self.metric(name) for name in (*self._guarantees, "set_size", "macro_f1")} | {
            "micro_f1": float(ratio(2 * hits.sum(), true.sum() + self.flagged.sum(), otherwise=0)),
            "sample_f1": self.mean(self.row_f1),
            "exact_match": self.mean(errors == 0),
            "hamming_loss": self.mean(errors) / len(hits),
        }

    @cached_property
    def _guarantees(self) -> dict[str, Guarantee]:
        return measurable(self.promise)

    def _trials(self, metric: str) -> Trials:
        return self._guarantees[metric].measured(self.covered, self.weighed)

    def _by_label(self, weights: Floats) -> Floats:
        return np.bincount(self.truth.columns, weights, len(self.flagged)).astype(float)


def counts_of(marked: Bools) -> tuple[Ints, Floats]:
    """Counts the marked cells of each row, and of each column."""
    (height, width), cells = marked.shape, marked.view(np.uint8)

    def count(rows: slice) -> tuple[Ints, Ints]:
        block = cells[rows]
        return block.sum(axis=1, dtype=np.min_scalar_type(width)), block.sum(axis=0, dtype=np.uint16)

    by_row, by_column = zip(*each_block(count, height, width, cells=min(1 << 19, 60_000 * width)), strict=True)
    return np.concatenate(by_row, dtype=int), np.sum(by_column, axis=0, dtype=float)


def row_sums(marked: Bools, values: Floats) -> Floats:
    """Adds up, for each row, the values of its marked columns. It is exact to about six digits."""
    single = values.astype(np.float32)
    return np.concatenate(_on_numbers(marked, lambda _, block: block @ single), dtype=float)


def _on_numbers(sets: Bools, work: Callable[[slice, Floats], T]) -> list[T]:
    """`work` on blocks of rows as numbers, whose products are far quicker than sums of booleans."""
    return each_block(lambda rows: work(rows, sets[rows].astype(np.float32)), len(sets), sets.shape[1], cells=1 << 17)
