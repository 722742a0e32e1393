"""Triage: the cases that can be cleared as normal, missing a stated share of the abnormal ones."""

from collections.abc import Hashable, Sequence

import numpy as np

from ecp.conformal import combining
from ecp.conformal.aggregating import AggregatingModel
from ecp.conformal.arrays import Bools, Floats, Members, Params, each_block, nest, unnest
from ecp.conformal.bounds import examples_needed
from ecp.conformal.guarantees import PerLabel
from ecp.conformal.inputs import GroupsLike, ScoresLike, check_alpha, label_column
from ecp.conformal.stacking import learn_stack, log_odds, ridge_logistic, stack
from ecp.conformal.strata import Strata
from ecp.conformal.truth import Truth
from ecp.errors import SettingError
from ecp.wording import percent

NORMAL_NAMES = ("normal", "no finding", "no findings", "healthy")
MOST_LABELS = 20
"""The commonest labels each get a weight of their own in a case's score."""
PENALTY = 300.0
"""Draws that score towards the chance of any label, were the labels independent."""


def means_normal(name: object) -> bool:
    """Whether a label of this name says that nothing was found."""
    return str(name).casefold().replace("_", " ").removeprefix("label ") in NORMAL_NAMES


class Triage(AggregatingModel):
    """Clears cases as normal, with a promise on the share of abnormal cases that are cleared.

    A case is abnormal if it has any label that counts. The promise is P(cleared | abnormal) <= alpha. It does not bound
    the other direction, the share of cleared cases that are abnormal, which follows prevalence: measure that too.
    Scores, labels, `tune` and `calibrate` are as for `ConformalEnsemble`.

    Args:
        alpha: the share of abnormal cases that may be cleared.
        confidence: the share of calibration sets for which that holds. None promises it on average.
        ignored: the labels that do not make a case abnormal, by column number or name. By default, those with a name
            such as "normal" or "No Finding".
        aggregator: as for `ConformalEnsemble`.
        seed: draws the tuning rows where `calibrate` has to set some aside, and one row of each group for `confidence`.

    Examples:
        >>> random = np.random.default_rng(0)  # simulated scores
        >>> labels = random.random((900, 3)) < 0.2
        >>> scores = 0.5 * labels + 0.6 * random.random((900, 3))
        >>> Triage(alpha=0.05).calibrate(scores, labels).predict([[0.1, 0.1, 0.1], [0.1, 0.9, 0.7]]).tolist()
        [True, False]
    """

    def __init__(
        self,
        alpha: float = 0.05,
        confidence: float | None = None,
        *,
        ignored: Sequence[Hashable] | None = None,
        aggregator: str = "mean",
        seed: int = 0,
    ) -> None:
        super().__init__(aggregator, seed, confidence)
        self.alpha, self.ignored = check_alpha(alpha), ignored

    def predict(self, scores: ScoresLike, within: GroupsLike | None = None) -> Bools:
        """Clears new cases.

        Args:
            scores: (M, n, L) or (n, L).
            within: (n,), each case's stratum, if calibration had strata.

        Returns:
            Whether each case is cleared, (n,).
        """
        combined, _, strata = self._combine_new(scores, within)
        return self.predict_combined(combined, strata)

    def predict_combined(self, combined: Floats, strata: Strata | None = None) -> Bools:
        """As `predict`, for what `combine` gave."""
        return self._by_stratum(self.case_scores(combined), strata, lambda model, own: own < model.state["threshold"])

    def case_scores(self, combined: Floats) -> Floats:
        """Each case's log-odds of being abnormal, (n,), from what `combine` gave."""
        return (_case_features(combined, self.state) * self.state["slopes"]).sum(axis=1)

    def abnormal(self, labels: Bools) -> Bools:
        """Whether each case has a label that counts, (n,)."""
        return _abnormal(labels, self.state)

    @property
    def cannot_clear(self) -> bool:
        """Whether no case is ever cleared, at least in one stratum. `why_not` gives the reason."""
        return any(np.isneginf(model.state["threshold"]).item() for model in self._calibrations())

    @property
    def why_not(self) -> str:
        """Why no case would ever be cleared, as a clause."""
        return f"that takes {examples_needed(self.alpha, self.confidence):,} abnormal calibration cases"

    @property
    def sentence(self) -> str:
        """The promise in words."""
        return f"At most {percent(self.alpha)} of abnormal cases are cleared."

    @property
    def _needs_tuning(self) -> bool:
        return True

    def _learn(self, members: Members, truth: Truth) -> Params:
        learned = combining.learn_combining(self.aggregator, members, truth.labels)
        combined = combining.combine(self.aggregator, learned, members)
        learned |= nest("probability", learn_stack([combined], truth.labels))
        learned["counted"] = self._counted(combined.shape[1])
        learned["commonest"] = np.argsort(-truth.examples, kind="stable")[:MOST_LABELS]
        features = _case_features(combined, learned)
        abnormal = _abnormal(truth.labels, learned)
        own_weights = len(learned["commonest"])
        centre, penalty = np.r_[0, 1, np.zeros(own_weights)], np.r_[0.1, 1, np.full(own_weights, PENALTY)]
        slopes = ridge_logistic(features.T, abnormal, truth.row_weights, np.array([len(features)]), centre, penalty)
        return learned | {"slopes": slopes[:, 0]}

    def _calibrated(self, combined: Floats, truth: Truth) -> Params:
        if self.label_names and not np.array_equal(self._counted(combined.shape[1]), self.state["counted"]):
            raise SettingError("One label's name means normal, but tuning saw no names. Pass data frames to tune too.")
        promise = PerLabel({}, self.confidence, self.seed)
        abnormal = Truth(self.abnormal(truth.labels)[:, None], truth.groups)
        table = promise.table(self.case_scores(combined)[:, None], abnormal)
        return {"threshold": promise.thresholds(table, self.alpha)}

    def _counted(self, width: int) -> Bools:
        names, ignored = self.label_names, self.ignored
        if ignored is None:
            ignored = [name for name in names or () if means_normal(name)]
        counted = np.ones(width, bool)
        counted[[label_column(label, names, width, "ignored") for label in ignored]] = False
        if not counted.any():
            raise SettingError("Every label is ignored, so no case could be abnormal.")
        return counted


def _abnormal(labels: Bools, learned: Params) -> Bools:
    return np.asarray((labels & learned["counted"]).any(axis=1))


def _case_features(combined: Floats, learned: Params) -> Floats:
    """For each case: 1, the log-odds of any label that counts, and those of the commonest labels."""

    def block(rows: slice) -> Floats:
        probabilities = stack([combined[rows]], unnest("probability", learned))
        none = np.prod(1 - np.ascontiguousarray(probabilities[:, learned["counted"]], float), axis=1)
        chances = np.column_stack([1 - none, probabilities[:, learned["commonest"]]])
        return np.column_stack([np.ones(len(none)), log_odds(chances, np.zeros(2))])

    features = np.concatenate(each_block(block, len(combined), combined.shape[1], cells=1 << 17))
    return np.ascontiguousarray(features)  # so that a row adds up in one order, whatever its batch
