"""ConformalEnsemble: members' scores in, label sets with a coverage guarantee out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ecp.conformal import combining
from ecp.conformal.aggregating import AggregatingModel
from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import Bools, Floats, Ints, Members, Params, blocks, each_block, nest
from ecp.conformal.combined_on_demand import SetsFirst
from ecp.conformal.guarantees import GUARANTEES, Guarantee, PerCase, PerLabel
from ecp.conformal.inputs import GroupsLike, Names, ScoresLike, check_alpha, check_name, label_column
from ecp.conformal.method import SetMethod
from ecp.conformal.strata import Strata
from ecp.conformal.table import Table
from ecp.conformal.threshold_counter import ThresholdCounter
from ecp.conformal.truth import Truth
from ecp.errors import SettingError

Critical = Mapping[Any, float | None]
"""Labels, by column number or name, each with its own alpha. None follows the alpha of the call."""


class ConformalEnsemble(AggregatingModel, SetMethod):
    """Label sets with a coverage guarantee, from several models' scores.

    It aggregates first and calibrates last, so the guarantee holds however the members are correlated. Scores have the
    shape (members, cases, labels) or (cases, labels), and higher means more likely. Data frames are matched by index
    and column name, and a dict of members by name. Results follow the order of the scores passed.

    Args:
        aggregator: `mean`, `weighted-mean`, `vote`, `weighted-vote` or `stack`.
        guarantee: `per-label`, `per-case`, `balanced` or `all-labels`; see docs/guarantees.md.
        critical: `{label: alpha}` for labels that also keep a per-label guarantee of their own. A label
            is a column number, or a name where the scores are data frames. None follows the alpha of the call.
        seed: draws the tuning rows where `calibrate` has to set some aside, and what a confidence draws.
        confidence: the share of calibration sets for which each promise holds, such as 0.95. None promises it on
            average over calibration sets, and about half of them then fall a little short.
        critical_apart: hold the critical labels to their own guarantee only, and the other labels to `guarantee`
            among themselves. By default a critical label is in a set that either guarantee calls for.
        votes: the votes that a label needs under `vote`. By default half the members, rounded up.

    Examples:
        Of 19 true cases, a threshold for alpha = 0.1 may drop one:

        >>> scores = np.arange(1, 20).reshape(19, 1) / 20
        >>> model = ConformalEnsemble().calibrate(scores, np.ones((19, 1)))
        >>> model.thresholds(alpha=0.1)
        array([0.1])
        >>> model.predict_sets([[0.07], [0.4]], alpha=0.1).tolist()
        [[False], [True]]
    """

    calibrates_last = True

    def __init__(
        self,
        aggregator: str = "mean",
        guarantee: str = PerLabel.name,
        critical: Critical | None = None,
        seed: int = 0,
        *,
        confidence: float | None = None,
        critical_apart: bool = False,
        votes: int | None = None,
    ) -> None:
        super().__init__(aggregator, seed, confidence)
        check_name("guarantee", guarantee, GUARANTEES)
        if not isinstance(critical, Mapping | None):
            raise SettingError(f"critical must map labels to alphas, as in {{3: 0.01}}, not {critical!r}.")
        for label, alpha in (critical or {}).items():
            if alpha is not None:
                check_alpha(alpha, f"The alpha of the critical label {label!r}")
        if votes is not None and aggregator != "vote":
            raise SettingError(f"votes applies to the aggregator 'vote', not to {aggregator!r}.")
        self.guarantee, self.critical, self.votes = guarantee, dict(critical or {}), votes
        self.critical_apart = critical_apart

    def predict_sets(self, scores: ScoresLike, alpha: float = 0.1, within: GroupsLike | None = None) -> Bools:
        """Gives each new case its set.

        Args:
            scores: (M, n, L) or (n, L), from the members that were calibrated.
            alpha: the miss rate allowed.
            within: (n,), each case's stratum, if calibration had strata.

        Returns:
            Whether each label is in each case's set, (n, L). It always equals `p_values(scores) > alpha`.
        """
        alpha = check_alpha(alpha)
        combined, back, strata = self._combine_new(scores, within)
        return self.sets_combined(combined, alpha, strata)[:, back]

    def p_values(self, scores: ScoresLike, within: GroupsLike | None = None) -> Floats:
        """Gives each label of each new case the alpha from which it is out of the set.

        Only under `per-label` is that a statement about the one label. A critical label has a p-value of 1 where its
        own alpha keeps it.

        Args:
            scores: (M, n, L) or (n, L).
            within: (n,), each case's stratum, if calibration had strata.

        Returns:
            The p-values, (n, L).
        """
        combined, back, strata = self._combine_new(scores, within)
        return self.p_combined(combined, strata)[:, back]

    def thresholds(self, alpha: float = 0.1, case: Floats | None = None) -> Floats:
        """Gives the combined score that each label needs.

        Args:
            alpha: the miss rate allowed.
            case: one case's (L,) combined scores. For `stack` with `per-case` a threshold depends on the case's other
                labels, and is by default that of an average case.

        Returns:
            (L,), with -inf where a label cannot be ruled out. With strata, the lowest of theirs: see `stratum`.
        """
        if self.strata:
            return np.min([model.thresholds(alpha, case) for model in self._calibrations()], axis=0)
        thresholds = self.promise.thresholds(self._table("table"), check_alpha(alpha))
        if case is None:
            case = self.state.get("typical", np.zeros(self._label_count))
        divisor = self.promise.divisor(case)
        if divisor is not None:
            rounding = 2 * np.finfo(thresholds.dtype).eps  # undoing the division must not lift it above a tied score
            thresholds = thresholds * divisor.astype(float) * (1 - rounding)
        thresholds = np.where(self._among, thresholds, np.inf)
        return np.minimum(thresholds, self._critical_thresholds(alpha)) if self.critical else thresholds

    def cannot_rule_out(self, alpha: float = 0.1) -> Bools:
        return np.isneginf(self.thresholds(alpha))

    def label_alphas(self, alpha: float = 0.1) -> Floats:
        self._check_calibrated()
        own = np.full(self._label_count, alpha if self.promise.for_each_label else np.nan)
        for label, level in self._critical_columns.items():
            own[label] = np.fmin(own[label], level or alpha)
        return own

    def bound(self, alpha: float) -> float:
        return self.promise.target(alpha)

    @property
    def examples(self) -> Ints:
        self._check_calibrated()
        return self.state["examples"]

    @property
    def promise(self) -> Guarantee:
        among = {"among": self._among} if self.critical_apart and self.state else {}
        return GUARANTEES[self.guarantee](self.state | among, self.confidence, self.seed)

    @property
    def combines_scores(self) -> bool:
        return not (AGGREGATORS[self.aggregator].ranks and self.promise.for_each_label)

    @property
    def score_name(self) -> str:
        return "Score" if self.combines_scores else "Rank among the label's examples"

    def always_kept(self, alpha: float, rows: int, strata: Strata | None = None) -> Bools:
        if strata is None:
            return super().always_kept(alpha, rows)
        return self._by_stratum(np.empty(rows), strata, lambda model, own: model.always_kept(alpha, len(own)))

    def decision(self, combined: Floats, alpha: float, strata: Strata | None = None) -> tuple[Floats, Floats]:
        thresholds = self._by_stratum(combined, strata, lambda model, row: model.thresholds(alpha, row[0])[None])
        return combined[0], thresholds[0]

    def levels(self, combined: Floats, alphas: Sequence[float], strata: Strata | None = None) -> Ints:
        return self._by_stratum(combined, strata, lambda model, scores: model._levels(scores, alphas))

    def sets_combined(self, combined: Floats, alpha: float, strata: Strata | None = None) -> Bools:
        if isinstance(combined, SetsFirst) and strata is None and self.promise.divisor(combined[:0]) is None:
            return combined.reaching(self.thresholds(alpha))
        return super().sets_combined(combined, alpha, strata)

    def p_combined(self, combined: Floats, strata: Strata | None = None) -> Floats:
        return self._by_stratum(combined, strata, ConformalEnsemble._p_values)

    def _levels(self, combined: Floats, alphas: Sequence[float]) -> Ints:
        promise, table = self.promise, self._table("table")
        thresholds = [promise.thresholds(table, alpha) for alpha in alphas]
        if self.critical_apart:
            thresholds = [np.where(self._among, threshold, np.inf) for threshold in thresholds]
        main = ThresholdCounter(np.array(thresholds))
        own = ThresholdCounter(np.array([self._critical_thresholds(a) for a in alphas])) if self.critical else None
        levels = np.empty(combined.shape, np.min_scalar_type(len(alphas)))

        def count(rows: slice) -> None:
            levels[rows] = main.count(promise.ranked(combined[rows]))
            if own:
                np.maximum(levels[rows], own.count(combined[rows]), out=levels[rows])

        each_block(count, len(combined), combined.shape[1], cells=1 << 17)
        return levels

    def _p_values(self, combined: Floats) -> Floats:
        table, p_values = self.promise.with_p_values(self._table("table")), np.empty_like(combined, float)
        for rows in blocks(len(combined), combined.shape[1], cells=1 << 24):
            p_values[rows] = table.p_values(self.promise.ranked(combined[rows]))
        if self.critical:
            p_values[:, ~self._among] = 0
            own = self._own_promise.with_p_values(self._table("critical")).p_values(combined)
            for label, alpha in self._critical_columns.items():
                own_p = own[:, label] if alpha is None else own[:, label] > alpha
                p_values[:, label] = np.maximum(p_values[:, label], own_p)
        return p_values

    @property
    def _needs_tuning(self) -> bool:
        return self.promise.needs_tuning

    def _learn(self, members: Members, truth: Truth) -> Params:
        aggregator, promise = AGGREGATORS[self.aggregator], GUARANTEES[self.guarantee]
        learned = combining.learn_combining(self.aggregator, members, truth.labels, self.votes)
        compares_ranks = aggregator.ranks and not promise.for_each_label
        if compares_ranks or (
            promise.needs_probabilities and not combining.combines_to_probabilities(self.aggregator, members)
        ):
            learned |= combining.learn_probability_map(self.aggregator, learned, members, truth.labels)
        return learned | self.learn_guarantee(learned, members, truth)

    def learn_guarantee(self, learned: Params, members: Members, truth: Truth) -> Params:
        """Learns from tuning rows what the guarantee needs, given what was `learned` for combining the members."""

        def probabilities(rows: slice) -> Floats:
            return combining.combine(self.aggregator, learned, [member[rows] for member in members])

        usable = AGGREGATORS[self.aggregator].gives_probabilities
        return GUARANTEES[self.guarantee]().tune(truth, probabilities if usable else None)

    def _calibrated(self, combined: Floats, truth: Truth) -> Params:
        state = nest("table", self.promise.table(combined, truth)._asdict())
        divisor = self.promise.divisor(combined[:0])
        if len(combined) and divisor is not None and divisor.ndim == 2:  # it depends on the case
            state["typical"] = combined[:: max(1, combined.size >> 20)].mean(axis=0)
        if self._critical_columns:
            state |= nest("critical", self._own_promise.table(combined, truth)._asdict())
        return state

    @property
    def _label_count(self) -> int:
        return int(self.state["shape"][1])

    @property
    def _critical_columns(self) -> dict[int, float | None]:
        return critical_columns(self.critical, self.label_names, self._label_count)

    @property
    def _among(self) -> Bools:
        """The labels that the main guarantee is about."""
        among = np.ones(self._label_count, bool)
        if self.critical_apart and not GUARANTEES[self.guarantee].for_each_label:
            among[list(self._critical_columns)] = False
        return among

    @property
    def _own_promise(self) -> Guarantee:
        """What a critical label is held to."""
        return PerLabel({}, self.confidence, self.seed)

    def _table(self, name: str) -> Table:
        self._check_calibrated()
        return Table(*(self.state[f"{name}.{field}"] for field in Table._fields))

    def _critical_thresholds(self, alpha: float) -> Floats:
        own = self.label_alphas(alpha)
        thresholds = self._own_promise.thresholds(self._table("critical"), np.nan_to_num(own, nan=alpha))
        return np.where(np.isnan(own), np.inf, thresholds)


def guarantee_combining_alike(aggregator: str, guarantee: str) -> str:
    """Names the first guarantee under which an aggregator surely gives the same combined scores as under this one."""
    chosen, promise = AGGREGATORS[aggregator], GUARANTEES[guarantee]
    if chosen.ranks and not promise.for_each_label:
        return PerCase.name
    if promise.needs_probabilities and not chosen.gives_probabilities:
        return guarantee
    return PerLabel.name


def critical_columns(critical: Critical, names: Names | None, width: int) -> dict[int, float | None]:
    """The critical labels' alphas by column number."""
    return {label_column(label, names, width, "critical"): alpha for label, alpha in critical.items()}
