"""How coverage varies between calibration/test splits, and how that shrinks with more calibration cases."""

from dataclasses import dataclass

import numpy as np

from ecp.conformal.arrays import Floats, Ints
from ecp.conformal.bounds import conformal_rank
from ecp.conformal.guarantees import GUARANTEES
from ecp.runs.evaluation import Evaluation


@dataclass(frozen=True)
class Resplit:
    coverage: float
    by_label: Floats
    calibrated: Ints
    tested: Ints

    @classmethod
    def of(cls, evaluation: Evaluation, alpha: float, number: int) -> "Resplit":
        split = evaluation.tuned.evaluate([alpha], number)
        tally, metric = split.tally(alpha), GUARANTEES[split.settings.guarantee].metric
        return cls(tally.coverage(metric).value, tally.label_coverage, split.calibration.examples, split.truth.examples)


def coverages(splits: list[Resplit], label: int | None) -> Floats:
    values = np.array([split.coverage if label is None else split.by_label[label] for split in splits])
    return values[~np.isnan(values)]


def bin_edges(values: Floats) -> Floats:
    spread = max(float(np.ptp(values)), 0.004)
    return np.linspace(values.min() - 0.15 * spread, min(values.max() + 0.15 * spread, 1) + 1e-9, 19)


def law(evaluation: Evaluation, splits: list[Resplit], label: int | None, alpha: float, edges: Floats) -> Floats | None:
    """The chance of each bin of test coverage, where theory gives one."""
    if evaluation.settings.thesis:
        return None
    if label is None:
        return None if evaluation.settings.critical else _overall_law(evaluation, alpha, edges)
    own = evaluation.label_alphas(alpha)[label]
    return _label_law(splits, label, own, edges) if evaluation.settings.guarantee == "per-label" else None


def needs(evaluation: Evaluation, label: int | None, alpha: float, tolerance: float) -> tuple[int, int, int]:
    """The examples needed, those at hand, and the calibration cases that would bring enough.

    An example is a case with the label, with the rarest label under `per-label`, or else with any label.
    """
    truth, need = evaluation.calibration, examples_for(alpha, tolerance)
    overall = (
        truth.examples.min() if evaluation.settings.guarantee == "per-label" else round(truth.labelled_weights.sum())
    )
    have = int(overall if label is None else truth.examples[label])
    return need, have, round(need * (truth.units.max() + 1) / max(have, 1))


def _overall_law(evaluation: Evaluation, alpha: float, edges: Floats) -> Floats:
    """A Beta-Binomial law, approximate as it counts effective cases."""
    verdict = evaluation.verdict(alpha)
    tested = max(1, round(verdict.achieved.count))
    calibrated = tested * (evaluation.calibration.units.max() + 1) / (evaluation.truth.units.max() + 1)
    return _bins(edges, tested, (calibrated + 1) * verdict.expected, (calibrated + 1) * (1 - verdict.expected))


def _label_law(splits: list[Resplit], label: int, alpha: float, edges: Floats) -> Floats:
    """The exact law for a label with a guarantee of its own, given the examples that each split dealt it."""
    counts = np.array([(split.calibrated[label], split.tested[label]) for split in splits if split.tested[label]])
    pairs, weights = np.unique(counts, axis=0, return_counts=True)
    ranks = conformal_rank(alpha, pairs[:, 0])
    return np.average(
        [_bins(edges, tested, n + 1 - k, k) for (n, tested), k in zip(pairs, ranks, strict=True)], 0, weights
    )


def coverage_range(examples: Ints, alpha: float) -> tuple[Floats, Floats]:
    """Where the true coverage of 90% of calibration sets lies. It follows Beta(n + 1 - k, k) (Vovk, 2012)."""
    from scipy.special import betaincinv

    k = conformal_rank(alpha, examples)
    low, high = (np.where(k > 0, betaincinv(examples + 1 - k, np.maximum(k, 1), q), 1) for q in (0.05, 0.95))
    return low, high


def examples_for(alpha: float, tolerance: float) -> int:
    """The number of examples from which 95% of calibration sets cover at least 1 - alpha - tolerance."""
    examples = np.unique(np.geomspace(1, 200_000, 6000).astype(int))
    short = np.flatnonzero(
        (coverage_range(examples, alpha)[0] < 1 - alpha - tolerance) | (conformal_rank(alpha, examples) == 0)
    )
    return int(examples[min(short.max(initial=-1) + 1, len(examples) - 1)])


def _bins(edges: Floats, tested: int, covered: float, missed: float) -> Floats:
    from scipy.special import betaln

    hits = np.arange(tested + 1)
    if missed < 1e-9:
        return np.histogram([1], edges)[0].astype(float)
    logs = (
        betaln(hits + covered, tested - hits + missed) - betaln(covered, missed) - betaln(hits + 1, tested - hits + 1)
    )
    return np.histogram(hits / tested, edges, weights=np.exp(logs) / (tested + 1))[0]
