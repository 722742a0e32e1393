"""The promises that a set can carry. docs/guarantees.md has their proofs.

To add one, subclass `Guarantee` and list it in `GUARANTEES`. The library, the command line, the dashboard and newly
stored predictors then offer it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, Params
from ecp.conformal.confidence import betting_table, binomial_bounds, confident_rank, one_of_each
from ecp.conformal.inputs import check_name
from ecp.conformal.table import Table
from ecp.conformal.taken_rows import row_totals
from ecp.conformal.truth import Truth

Probabilities = Callable[[slice], Floats]
"""Gives the combined probabilities of some tuning rows."""


class Trials(NamedTuple):
    """What a coverage averages over: whether each trial is covered, what it weighs, and its row."""

    covered: Bools
    weights: Floats
    rows: Ints


class Guarantee(ABC):
    """A promise about sets, with its tuning, calibration, target, metric and sentence.

    Args:
        learned: what `tune` returned, and what calibration has added to it. Its `among`, if any, marks the only
            labels that the promise is about.
        confidence: the share of calibration sets for which it must hold. None promises it on average over them.
        seed: for what a confidence draws at random.
    """

    name: ClassVar[str]
    single_label_name: ClassVar[str | None] = None
    """What it is called where every case has one class."""
    wording: ClassVar[str]
    """The promise, with a `{target}` field."""
    metric: ClassVar[str]
    """The key of the metric that measures it."""
    metric_title: ClassVar[str]
    metric_meaning: ClassVar[str]
    for_each_label: ClassVar[bool] = False
    """Whether each label has a threshold and a promise of its own. Otherwise all labels' scores are compared."""
    needs_tuning: ClassVar[bool] = False
    """Whether it can be neither calibrated nor measured without tuning rows."""
    needs_probabilities: ClassVar[bool] = False
    counts_misses: ClassVar[bool] = False
    """Whether, with a confidence, its table holds independent trials, so that the binomial law gives its threshold.
    Otherwise `calibrate` builds a table of upper confidence bounds."""

    def __init__(self, learned: Params | None = None, confidence: float | None = None, seed: int = 0) -> None:
        self.learned, self.confidence, self.seed = learned or {}, confidence, seed

    def tune(self, truth: Truth, probabilities: Probabilities | None) -> Params:
        """Learns what must be fixed before calibration. Only a stack's `probabilities` are fit to be used, if any."""
        return {}

    def divisor(self, combined: Floats) -> Floats | None:
        """What combined scores are divided by before they meet the table, or None where they stay as they are."""
        return None

    def ranked(self, combined: Floats) -> Floats:
        """The scores that meet the table."""
        divisor = self.divisor(combined)
        return combined if divisor is None else combined / divisor

    @abstractmethod
    def calibrate(self, combined: Floats, truth: Truth) -> Table:
        """Builds the table from the calibration rows' (n, L) combined scores."""

    def thresholds(self, table: Table, alpha: float | Floats) -> Floats:
        """The ranked score that keeps a label: one for each label, or one for all."""
        if self.confidence and self.counts_misses:
            return table.scores[table.starts + confident_rank(alpha, table.sizes, self.confidence)]
        return table.thresholds(alpha)

    def with_p_values(self, table: Table) -> Table:
        """The table, with the alpha from which each score is out of its set."""
        return binomial_bounds(table, self.confidence) if self.confidence and self.counts_misses else table

    def table(self, combined: Floats, truth: Truth) -> Table:
        """Calibrates on the labels that the promise is about."""
        return self.calibrate(combined, self._among(truth))

    def measured(self, covered: Bools, truth: Truth) -> Trials:
        """The trials among the labels that the promise is about."""
        if "among" in self.learned:
            covered = covered[self.learned["among"][truth.columns]]
        return self.trials(covered, self._among(truth))

    def _among(self, truth: Truth) -> Truth:
        return Truth(truth.labels & self.learned["among"], truth.groups) if "among" in self.learned else truth

    @abstractmethod
    def trials(self, covered: Bools, truth: Truth) -> Trials:
        """What its metric averages over, given whether each of the truth's cells is in its set."""

    def unit_count(self, truth: Truth) -> float:
        """How many units of full weight these rows are worth."""
        return float(truth.labelled_weights.sum())

    @staticmethod
    def target(alpha: float) -> float:
        """The coverage that it promises."""
        return 1 - alpha


class PerLabel(Guarantee):
    """Each label's sensitivity is at least 1 - alpha."""

    name, single_label_name = "per-label", "class-conditional"
    wording = "Each label, when true, is in the set at least {target} of the time."
    metric, metric_title = "label_coverage", "Label coverage"
    metric_meaning = "How often a true label is in the set, averaged over labels, so rare labels count fully."
    for_each_label = counts_misses = True

    def calibrate(self, combined: Floats, truth: Truth) -> Table:
        weights = self.cell_weights(truth)
        kept = weights > 0
        scores = truth.true_scores(combined)[kept]
        return Table.build(scores, weights[kept], truth.columns[kept], truth.labels.shape[1])

    def cell_weights(self, truth: Truth) -> Floats:
        """What each true cell weighs in calibration. With a confidence, one drawn row stands for its group."""
        if not self.confidence or truth.groups is None:
            return truth.label_weights
        weights = np.zeros(len(truth.rows))
        weights[one_of_each(truth.units[truth.rows] * truth.labels.shape[1] + truth.columns, self.seed)] = 1
        return weights

    def trials(self, covered: Bools, truth: Truth) -> Trials:
        return Trials(covered, truth.label_weights / truth.examples[truth.columns], truth.rows)


class PerCase(Guarantee):
    """The expected share of a case's labels that are in its set is at least 1 - alpha.

    A label counts for less among many others. So probabilities are ranked by the label's expected share of its case,
    p / (1 + c × the other labels' p), where tuning rows choose how much that "crowding" c matters.
    """

    name, single_label_name = "per-case", "marginal"
    wording = "On average, a set holds at least {target} of its case's true labels."
    metric, metric_title = "case_coverage", "Case coverage"
    metric_meaning = "The share of a case's true labels that are in its set, averaged over cases with a label."

    CROWDINGS = (0.0, 0.3, 1.0)
    USUAL_SPREAD = 0.5
    """The variance of a case's missed share over alpha, as with two labels a case. It sets the stakes of bets."""
    TUNING_ALPHAS = np.arange(5, 21, 1.5) / 100

    def tune(self, truth: Truth, probabilities: Probabilities | None) -> Params:
        if probabilities is None:
            return {}
        step = max(1, min(truth.labels.size >> 19, len(truth.labels) // 500))
        combined, sample = probabilities(slice(None, None, step)), truth.take(slice(None, None, step))

        def log_set_size(learned: Params) -> float:
            candidate = type(self)(learned)
            ranked, table = candidate.ranked(combined), candidate.calibrate(combined, sample)
            sizes = [np.count_nonzero(ranked >= table.thresholds(alpha)) for alpha in self.TUNING_ALPHAS]
            return np.log1p(sizes).mean()

        return min(({"crowding": np.array([crowding])} for crowding in self.CROWDINGS), key=log_set_size)

    def divisor(self, combined: Floats) -> Floats | None:
        return self._crowded(combined, row_totals(combined)) if "crowding" in self.learned else None

    def calibrate(self, combined: Floats, truth: Truth) -> Table:
        scores = truth.true_scores(combined)
        if "crowding" in self.learned:
            scores = scores / self._crowded(scores, row_totals(combined)[truth.rows, 0])
        if self.confidence:
            units, spread = truth.units[truth.rows], self.USUAL_SPREAD * self.unit_count(truth)
            return betting_table(scores, truth.case_weights, units, spread, self.confidence, self.seed)
        return Table.pooled(scores, truth.case_weights)

    def trials(self, covered: Bools, truth: Truth) -> Trials:
        return Trials(covered, truth.case_weights, truth.rows)

    def _crowded(self, probabilities: Floats, totals: Floats) -> Floats:
        return 1 + self.learned["crowding"].item() * (totals - probabilities)


class Balanced(Guarantee):
    """The expected covered weight is at least 1 - alpha of the expected weight, where a label weighs 1 / prevalence."""

    name = "balanced"
    wording = "Sets hold at least {target} of true labels, with rare labels counting for more."
    metric, metric_title = "balanced_coverage", "Balanced coverage"
    metric_meaning = "The share of true labels that are in their sets, where a label half as common counts twice."
    needs_tuning = needs_probabilities = True

    FEWEST_EXAMPLES = 2

    def tune(self, truth: Truth, probabilities: Probabilities | None) -> Params:
        """Fixes the prevalences, a cap on a unit's weight, and the spread that sets the stakes of bets.

        The cap is what the guarantee pays for the unseen test unit. It is held to 1% of the tuning weight, so that one
        very rare label cannot force every label into every set.
        """
        examples = np.maximum(np.bincount(truth.columns, minlength=truth.labels.shape[1]), self.FEWEST_EXAMPLES)
        prevalence = examples / max(len(truth.labels), self.FEWEST_EXAMPLES)
        weights = truth.unit_totals(1 / prevalence[truth.columns])
        weights = weights[weights > 0] if weights.any() else np.ones(1)
        cap = min(np.quantile(weights, 0.995), 0.01 * weights.sum())
        cap = max(cap, np.median(weights))
        learned = {"balance.prevalence": prevalence.astype(np.float32), "balance.cap": np.array([cap])}
        squares = np.square(type(self)(learned)._weights(truth)).sum()
        return learned | {"balance.spread": np.array([(squares + 1) / (truth.units.max() + 1)])}

    def divisor(self, combined: Floats) -> Floats:
        return self.learned["balance.prevalence"]

    def calibrate(self, combined: Floats, truth: Truth) -> Table:
        scores = truth.true_scores(combined) / self.divisor(combined)[truth.columns]
        weights = self._weights(truth)
        if self.confidence:
            units, spread = (
                truth.units[truth.rows],
                self.learned["balance.spread"].item() * (truth.units.max(initial=0) + 1),
            )
            return betting_table(scores, weights, units, spread, self.confidence, self.seed)
        return Table.pooled(scores, weights)

    def trials(self, covered: Bools, truth: Truth) -> Trials:
        return Trials(covered, self._weights(truth), truth.rows)

    def unit_count(self, truth: Truth) -> float:
        return float(self._weights(truth).sum())

    def _weights(self, truth: Truth) -> Floats:
        """Each cell's 1 / prevalence as a share of the cap, scaled down where a unit's total would pass it."""
        weights = 1 / self.learned["balance.prevalence"][truth.columns].astype(float)
        totals = np.maximum(truth.unit_totals(weights), self.learned["balance.cap"].item())
        return weights / totals[truth.units[truth.rows]]


class AllLabels(Guarantee):
    """A case with labels has all of them in its set with probability at least 1 - alpha."""

    name = "all-labels"
    wording = "At least {target} of cases have every true label in their set."
    metric, metric_title = "all_labels_coverage", "All-labels coverage"
    metric_meaning = "The share of cases whose set holds every one of their true labels."
    counts_misses = True

    def calibrate(self, combined: Floats, truth: Truth) -> Table:
        scores = truth.row_minimum(truth.true_scores(combined))
        if self.confidence and truth.groups is not None:
            drawn = one_of_each(truth.units[truth.labelled], self.seed)
            return Table.pooled(scores[drawn], np.ones(len(drawn)))
        return Table.pooled(scores, truth.labelled_weights)

    def trials(self, covered: Bools, truth: Truth) -> Trials:
        return Trials(truth.row_minimum(covered), truth.labelled_weights, truth.labelled)


GUARANTEES: dict[str, type[Guarantee]] = {kind.name: kind for kind in (PerLabel, PerCase, Balanced, AllLabels)}


def guarantee_named(name: str) -> type[Guarantee]:
    """Finds a guarantee by its name, or by what it is called where every case has one class."""
    aliases = {kind.single_label_name: kind for kind in GUARANTEES.values() if kind.single_label_name}
    check_name("guarantee", name, GUARANTEES | aliases)
    return (GUARANTEES | aliases)[name]
