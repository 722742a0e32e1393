"""One ensemble of a run: tuned on its tuning rows, calibrated, and measured on its test rows."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ecp.conformal.aggregators import AGGREGATORS, mean
from ecp.conformal.arrays import Bools, Floats, Ints, Params, unnest
from ecp.conformal.bounds import conformal_rank
from ecp.conformal.ensemble import ConformalEnsemble
from ecp.conformal.guarantees import GUARANTEES
from ecp.conformal.inputs import check_alpha
from ecp.conformal.thesis import ThesisEnsemble
from ecp.metrics.diversity import false_p_values
from ecp.metrics.rates import Rate, Z
from ecp.metrics.reliability import score_metrics
from ecp.metrics.sets import Tally, curve
from ecp.metrics.shortfall import luck
from ecp.runs.run import Run
from ecp.runs.settings import Model, Settings

ALPHAS = (0.001, 0.002, 0.005, *(step / 100 for step in range(1, 51)))


@dataclass(frozen=True)
class Verdict:
    """The promise beside what the test rows show."""

    metric: str
    promised: float | None
    """None for a method without a guarantee."""
    target: float
    """The promise, or where there is none, 1 - alpha."""
    achieved: Rate
    band: tuple[float, float]
    """Where 95% of splits would land, were the target kept."""
    expected: float
    """The mean over splits: a little above the target, as a threshold is a whole rank."""

    @property
    def kept(self) -> bool:
        return not self.achieved.value < self.band[0]


def tuned_model(run: Run, settings: Settings) -> Model:
    model = settings.build(run.vocabulary.ids)
    return model.tune_members(run.scores_of(settings, run.tuning), run.tuning_truth)


class Tuned:
    """An ensemble that has learned from the tuning rows, with its combined scores for the held-out rows."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self.model = tuned_model(run, settings)
        self.combined = self.model.combine(run.scores_of(settings, run.held_out))

    def evaluate(self, alphas: Sequence[float] = ALPHAS, split: int | None = None) -> "Evaluation":
        return Evaluation(self, *self.run.split(self.settings.split if split is None else split), alphas)

    def resplits(self, alpha: float, count: int) -> Iterable["Evaluation"]:
        if count < 1:
            raise ValueError(f"The number of resplits must be at least 1, not {count}.")
        return (self.evaluate([alpha], number) for number in range(1, count + 1))


class Evaluation:
    """Calibrated on some held-out rows and measured on others, at each of the ascending `alphas`."""

    def __init__(self, tuned: Tuned, calibration: Ints | slice, test: Ints | slice, alphas: Sequence[float]) -> None:
        self.tuned, self.run, self.settings = tuned, tuned.run, tuned.settings
        self.alphas = [check_alpha(alpha) for alpha in alphas]
        self.calibration, self.truth = self.run.held_truth(calibration), self.run.held_truth(test)
        held_out = np.arange(len(self.run.ids))[self.run.held_out]
        self.rows: Ints = held_out[test]
        """The run's rows that are tested."""
        self.calibration_rows: Ints = held_out[calibration]
        self.model = copy(tuned.model).calibrate_combined(tuned.combined[..., calibration, :], self.calibration)
        self.combined = tuned.combined[..., test, :]
        self._tallies: dict[float, Tally] = {}
        self._last: tuple[float, Bools] = 0, np.empty(0, bool)

    @cached_property
    def curve(self) -> list[Tally]:
        return curve(self.model.levels(self.combined, self.alphas), len(self.alphas), self.truth, self._balance)

    def tally(self, alpha: float) -> Tally:
        if "curve" in vars(self) and alpha in self.alphas:
            return self.curve[self.alphas.index(alpha)]
        if alpha not in self._tallies:
            self._tallies[alpha] = Tally.of(self.sets(alpha), self.truth, self._balance)
        return self._tallies[alpha]

    def sets(self, alpha: float, rows: Ints | slice | int = slice(None)) -> Bools:
        """The sets of the last alpha are kept, since a page asks for them several times."""
        if (last := self._last)[0] != alpha:
            last = self._last = alpha, self.model.sets_combined(self.combined, alpha)
        return last[1][rows]

    def subgroup(self, alpha: float, rows: Ints) -> Tally:
        return Tally.of(self.sets(alpha, rows), self.truth.take(rows), self._balance)

    def interval(self, alpha: float, metric: str) -> tuple[float, float]:
        """A metric's 95% interval over test cases, for the thresholds at hand."""
        tally = self.tally(alpha)
        if metric.endswith("coverage"):
            return tally.coverage(metric).interval
        error = tally.f1_error(self.sets(alpha)) if metric == "macro_f1" else tally.error(tally.sizes)
        return max(0, tally.metrics[metric] - Z * error), tally.metrics[metric] + Z * error

    def promised(self, alpha: float) -> float | None:
        return self.model.bound(alpha) if isinstance(self.model, ThesisEnsemble) else 1 - alpha

    def label_alphas(self, alpha: float) -> Floats:
        """Each label's own miss rate under its exact conformal law; NaN where it has none."""
        if isinstance(self.model, ConformalEnsemble):
            return self.model.label_alphas(alpha)
        return np.full(self.truth.labels.shape[1], np.nan)

    def verdict(self, alpha: float, tally: Tally | None = None) -> Verdict:
        metric, promised = GUARANTEES[self.settings.guarantee].metric, self.promised(alpha)
        achieved = (tally or self.tally(alpha)).coverage(metric)
        target = promised or 1 - alpha
        tested, calibrated = (truth.units.max() + 1 for truth in ((tally or self).truth, self.calibration))
        margin = luck(achieved, target, tested / calibrated)
        # A threshold is a whole rank, so few calibration examples make the sets cover more than they must.
        if metric == "label_coverage" and self.truth.examples.any():
            examples = self.calibration.examples[self.truth.examples > 0]
            expected = 1 - np.mean(conformal_rank(alpha, examples) / (examples + 1))
        else:
            expected = 1 - alpha + min(alpha, 1 / (calibrated + 1))
        return Verdict(
            metric, promised, target, achieved, (max(0, target - margin), min(1, expected + margin)), float(expected)
        )

    @cached_property
    def is_rank(self) -> bool:
        """Whether the combined score is a vote's rank, which is no probability."""
        aggregator = AGGREGATORS.get(self.settings.aggregator)
        return aggregator is not None and aggregator.ranks and self.settings.guarantee == "per-label"

    @cached_property
    def scores(self) -> Floats:
        """The ensemble's own scores for the test rows, or the members' mean where it only counts votes."""
        if self.settings.thesis or self.is_rank:
            return mean(self.run.scores_of(self.settings, self.rows))
        return self.combined

    def decision(self, alpha: float, row: int) -> tuple[Floats, Floats]:
        """One test row's scores, and the thresholds that they must reach."""
        if isinstance(self.model, ThesisEnsemble):
            return self.model.decision_scores(self.combined[:, row : row + 1], alpha)[0], self.model.thresholds(alpha)
        return self.combined[row], self.model.thresholds(alpha, self.combined[row])

    @property
    def nbytes(self) -> int:
        return (
            self.tuned.combined.nbytes * self.tuned.combined.flags.owndata
            + self.combined.nbytes * self.combined.flags.owndata
            + self.truth.labels.size
        )

    def metrics(self, alpha: float, of_scores: bool = True) -> dict[str, float]:
        ruled_in = {"cannot_rule_out": float(self.model.cannot_rule_out(alpha).sum())}
        return self.tally(alpha).metrics | ruled_in | (self.score_metrics if of_scores else {})

    @cached_property
    def score_metrics(self) -> dict[str, float]:
        """Those that do not depend on alpha."""
        found = score_metrics(self.scores, self.truth.labels)
        if self.run.single_label and not self.settings.thesis:
            weights = self.truth.row_weights
            worst, total = false_p_values(self.model.p_combined(self.combined), self.truth.labels)
            found |= {
                "observed_unconfidence": float(np.average(worst, weights=weights)),
                "observed_fuzziness": float(np.average(total, weights=weights)),
            }
        return found

    @property
    def _balance(self) -> Params | None:
        return unnest("balance", self.model.state) if isinstance(self.model, ConformalEnsemble) else None


def average(results: Sequence[dict[str, float]]) -> dict[str, tuple[float, float]]:
    """Each metric's mean and standard deviation, over the results that define it."""
    columns = {name: [r[name] for r in results if not math.isnan(r.get(name, math.nan))] for name in results[0]}
    return {
        name: (float(np.mean(v)) if v else math.nan, float(np.std(v, ddof=1)) if len(v) > 1 else math.nan)
        for name, v in columns.items()
    }
