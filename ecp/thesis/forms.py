"""The thesis's form: members are calibrated one by one, and their sets are then combined.

Chatzipapadopoulou, Ensemble Learning in Uncertainty Quantification for Multi-Label Prediction, 2025, Algorithm 1.
"""

from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from ecp.conformal.arrays import Bools, Floats, Ints, Members, each_block, short_buffers
from ecp.conformal.bounds import vote_bound
from ecp.conformal.combining import check_votes
from ecp.conformal.guarantees import Guarantee, PerLabel
from ecp.conformal.inputs import GroupsLike, LabelsLike, ScoresLike, check_alpha, check_name, read_scores
from ecp.conformal.means import mean
from ecp.conformal.method import SetMethod
from ecp.conformal.strata import Strata
from ecp.conformal.table import Table
from ecp.conformal.taken_rows import StackedMembers
from ecp.conformal.threshold_counter import ThresholdCounter
from ecp.conformal.truth import Truth
from ecp.conformal.votes import majority, quorum_value
from ecp.errors import MatchError, SettingError
from ecp.metrics.sets import counts_of, label_f1
from ecp.thesis.plain_quantiles import PlainQuantiles

HALF = 0.5 - 1e-6
"""Half of weights that add up to 1, with room for rounding."""
RULES = {
    "thesis-vote": "Each member builds its own set, and a majority decides.",
    "thesis-average": "The members' average score must reach the average of their thresholds.",
    "thesis-f1-vote": "Each member builds its own set, and votes with its F1 score on the label.",
}


class ThesisEnsemble(SetMethod):
    """Sets by the forms of Chatzipapadopoulou's 2025 thesis, for comparison with `ConformalEnsemble`.

    It takes the same scores and calls, and promises less than 1 - alpha, or nothing: see `bound`.

    Args:
        rule: one of `RULES`. `thesis-f1-vote` takes its weights from the rows passed to `tune`.
        plain: use the thesis's plain quantile, which has no guarantee, instead of the conformal one.
            A label without calibration positives then has no quantile and is never in a set.
        votes: the votes that a label needs under `thesis-vote`. By default half the members, rounded up.

    Examples:
        A majority of three members, each calibrated at 90%, is only sure to cover 85%:

        >>> scores = np.random.default_rng(0).random((3, 50, 2))  # simulated
        >>> ThesisEnsemble().calibrate(scores, scores[0] > 0.5).bound(alpha=0.1)
        0.85
    """

    guarantee = PerLabel.name
    calibrates_last = False

    def __init__(self, rule: str = "thesis-vote", plain: bool = False, votes: int | None = None) -> None:
        check_name("rule", rule, RULES)
        self.rule, self.plain, self.votes = rule, plain, votes
        self._f1: Floats | None = None
        self._tables: list[Table] = []

    def tune(self, scores: ScoresLike, labels: LabelsLike, groups: GroupsLike | None = None) -> Self:
        """Weighs each member by its F1 on each label, predicting from a score of 0.5."""
        members, truth, self._layout = self._read_labelled(scores, labels, groups, fresh=True)
        self._tables = []
        return self.tune_members(members, truth)

    def tune_members(self, members: Members, truth: Truth) -> Self:
        if self.rule == "thesis-f1-vote":
            f1 = np.array([_f1_of_calls(member >= 0.5, truth) for member in members])
            f1[:, ~f1.any(axis=0)] = 1
            self._f1 = f1 / f1.sum(axis=0)
        return self

    def calibrate(self, scores: ScoresLike, labels: LabelsLike, groups: GroupsLike | None = None) -> Self:
        """Calibrates each member alone, on rows that it was not trained on."""
        members, truth, layout = self._read_labelled(scores, labels, groups, fresh=self._f1 is None)
        self.calibrate_combined(self.combine(members), truth)
        self._layout = layout
        return self

    def p_values(self, scores: ScoresLike) -> Floats:
        """The alpha up to which each label stays in the set, (n, L). These are not valid p-values."""
        members, back = self._align_new(read_scores(scores))
        return self.p_combined(self.combine(members))[:, back]

    def predict_sets(self, scores: ScoresLike, alpha: float = 0.1) -> Bools:
        """Whether each label is in each case's set, (n, L)."""
        return self.p_values(scores) > check_alpha(alpha)

    def bound(self, alpha: float) -> float | None:
        """The per-label coverage that holds for any dependence between the members; None if there is none."""
        count = self._count
        if self.plain:
            return None
        if self.rule == "thesis-f1-vote":
            return max(0, 1 - min(count, 2) * alpha)
        return vote_bound(alpha, count, self._votes if self.rule == "thesis-vote" else count)

    @property
    def promise(self) -> Guarantee:
        return PerLabel()

    @property
    def examples(self) -> Ints:
        return self._examples

    @property
    def combines_scores(self) -> bool:
        return False

    @property
    def score_name(self) -> str:
        return "Score" if self.rule == "thesis-average" else "Share of the votes"

    def label_alphas(self, alpha: float = 0.1) -> Floats:
        bound = self.bound(alpha)
        return np.full(len(self.examples), 1 - bound if bound else np.nan)

    def decision(self, combined: Floats, alpha: float, strata: Strata | None = None) -> tuple[Floats, Floats]:
        if self.rule == "thesis-average":
            return mean(list(combined))[0], self.thresholds(alpha)
        weights = np.full((len(combined), 1), 1 / len(combined)) if self._f1 is None else self._f1
        votes = np.array([member[0] > alpha for member in self._member_alphas(combined)])
        return (votes * weights).sum(axis=0), self.thresholds(alpha)

    def thresholds(self, alpha: float = 0.1) -> Floats:
        """For each label, the members' mean threshold, or the share of the votes that it needs."""
        table = self._tables[0]
        if self.rule != "thesis-average":
            return np.full(len(table.starts), self._votes / self._count if self._f1 is None else 0.5)
        if not self.plain:
            return table.thresholds(alpha)
        positives = (table.scores[at][1:] for at in table.segments())
        return np.array([np.quantile(scores, alpha) if len(scores) else np.inf for scores in positives])

    def cannot_rule_out(self, alpha: float = 0.1) -> Bools:
        return np.isneginf(self._tables[0].thresholds(alpha)) & (not self.plain)

    def combine(self, members: Members) -> Floats:
        kind = np.result_type(*members)
        return cast("Floats", StackedMembers([member.astype(kind, copy=False) for member in members]))

    def calibrate_combined(self, combined: Floats, truth: Truth) -> Self:
        self._count = len(combined)
        self._votes = majority(self._count) if self.votes is None else self.votes
        check_votes(self._votes, self._count)
        if self.rule == "thesis-f1-vote" and (self._f1 is None or self._f1.shape != combined.shape[::2]):
            raise SettingError("thesis-f1-vote needs weights: call tune first, with the same members and labels.")
        self._examples = truth.examples
        if self.plain and truth.groups is not None:
            truth = Truth(truth.labels)
        tables = [self.promise.calibrate(member, truth) for member in combined]
        self._tables = [_average(tables)] if self.rule == "thesis-average" else tables
        self._quantiles = [PlainQuantiles(table) if self.plain else table for table in self._tables]
        return self

    def levels(self, combined: Floats, alphas: Sequence[float], strata: Strata | None = None) -> Ints:
        """For each cell, how many of the ascending alphas keep it."""
        self._check_fits(combined)
        counters = [ThresholdCounter(np.array([own.thresholds(alpha) for alpha in alphas])) for own in self._quantiles]
        levels = np.empty(combined.shape[1:], np.min_scalar_type(len(alphas)))

        def count(rows: slice) -> None:
            voters = self._voters(combined[..., rows, :])
            with short_buffers():
                levels[rows] = self._decided(list(map(ThresholdCounter.count, counters, voters)))

        each_block(count, len(levels), levels.shape[1], cells=1 << 17)
        return levels

    def p_combined(self, combined: Floats, strata: Strata | None = None) -> Floats:
        self._check_fits(combined)
        return self._decided(self._member_alphas(combined))

    def _check_fits(self, combined: Floats) -> None:
        if not self._tables:
            raise SettingError("The model is not calibrated. Call calibrate(scores, labels) first.")
        if combined.shape[::2] != (known := (self._count, len(self.examples))):
            raise MatchError(f"The model was calibrated with {known[0]} member(s) and {known[1]} label(s).")

    def _voters(self, combined: Floats) -> list[Floats]:
        """The scores that meet each of the tables."""
        return [mean(list(combined))] if self.rule == "thesis-average" else list(combined)

    def _decided(self, levels: list[NDArray[Any]]) -> NDArray[Any]:
        """The highest of the voters' levels that enough of them reach."""
        if self._f1 is not None:
            return quorum_value(levels, self._f1.astype(np.float32), HALF)
        return quorum_value(levels, np.ones(len(levels), np.int16), min(self._votes, len(levels)))

    def _member_alphas(self, combined: Floats) -> list[Floats]:
        return [own.p_values(scores) for own, scores in zip(self._quantiles, self._voters(combined), strict=True)]


def _f1_of_calls(calls: Bools, truth: Truth) -> Floats:
    """Each label's F1, for (n, L) calls of whether it is true."""
    width = calls.shape[1]
    hits = np.bincount(truth.columns, calls[truth.rows, truth.columns], width)
    true = np.bincount(truth.columns, minlength=width)
    _, called = counts_of(calls)
    return label_f1(hits.astype(float), true.astype(float), called)


def _average(tables: list[Table]) -> Table:
    """The table whose threshold at every alpha is the mean of the members' thresholds."""
    first = tables[0]
    if all(np.array_equal(table.p, first.p) for table in tables):  # as always where rows are not in groups
        return first._replace(scores=mean([table.scores for table in tables]))
    scores, p = [], []
    for at in first.segments():
        p.append(np.unique([table.p[at] for table in tables]))
        scores.append(mean([table.scores[at][table.p[at].searchsorted(p[-1])] for table in tables]))
    return Table(np.concatenate(scores), np.concatenate(p), np.cumsum([0, *map(len, p[:-1])]))
