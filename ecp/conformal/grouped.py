"""One set for a real group of inputs, such as a patient's views, calibrated on other such groups."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, Members, Params, nest, unnest
from ecp.conformal.base import BaseEnsemble
from ecp.conformal.ensemble import ConformalEnsemble, Critical, critical_columns
from ecp.conformal.guarantees import PerCase
from ecp.conformal.inputs import GroupsLike, LabelsLike, Scores, ScoresLike, check_alpha, read_cases
from ecp.conformal.splits import random_parts
from ecp.conformal.truth import Truth
from ecp.errors import DataError, SettingError

COUNTS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 16, 32, 64, 128, 256, 512, 1024)
"""The numbers of inputs that get a calibration of their own, beside the groups' real numbers."""
USUAL_ALPHAS = (0.05, 0.1, 0.15, 0.2, 0.3)
RANK_FOLDS = 5


class GroupedEnsemble(BaseEnsemble):
    """One set for several inputs of one case, such as a patient's views.

    It averages a case's scores, or their ranks among tuning rows, and calibrates that on whole groups.
    It assumes only that groups are exchangeable, however alike the inputs within one are. Scores are (n, L).
    Labels are (n, L) indicators or (n,) classes, and must agree within a group. With classes, the guarantee
    `per-case` is the marginal one and `per-label` the class-conditional one.

    An average of few inputs is noisier than one of many. So the groups are also calibrated cut down to each of
    `COUNTS` inputs, and a set holds what the whole groups or the groups cut to its case's size call for.

    Args:
        guarantee: as for `ConformalEnsemble`.
        critical: likewise.
        confidence: likewise.
        critical_apart: likewise.

    Examples:
        Simulated cases of two classes, with three inputs each:

        >>> classes = np.arange(200) % 2
        >>> inputs = np.eye(2)[classes][:, None] + np.random.default_rng(0).random((200, 3, 2))
        >>> model = GroupedEnsemble().tune(inputs[:100, 0], classes[:100])
        >>> model = model.calibrate(np.concatenate(inputs[100:]), classes[100:].repeat(3), np.arange(100).repeat(3))
        >>> model.predict_sets([[[1.9, 0.2], [1.7, 0.4]]]).tolist()
        [[True, False]]
    """

    def __init__(
        self,
        guarantee: str = PerCase.name,
        critical: Critical | None = None,
        *,
        confidence: float | None = None,
        critical_apart: bool = False,
    ) -> None:
        self._ranker = ConformalEnsemble("vote")
        self._averages_ranks = True
        self._tuned = ConformalEnsemble(
            "mean", guarantee, critical, confidence=confidence, critical_apart=critical_apart
        )
        self.guarantee, self.critical = guarantee, self._tuned.critical
        self._by_count: dict[int, ConformalEnsemble] = {}
        """Calibrated on groups cut to so many inputs. The largest count cuts none."""

    def tune(self, scores: ScoresLike, labels: LabelsLike, groups: GroupsLike | None = None) -> Self:
        """Learns the ranks. These rows must not be used to calibrate or test.

        Given `groups`, it also finds whether averaging the scores themselves gives those groups shorter sets.
        """
        members, truth, layout = self._read_labelled(scores, labels, groups, fresh=True)
        self._ranker.tune_members([_only(members)], truth)
        self._averages_ranks = True
        if truth.groups is not None and truth.units.max() > 0 and not len(mixed_rows(truth)):
            ranks = _unseen_ranks(members[0], truth)
            by_ranks, by_scores = self._tuning_size(ranks, truth), self._tuning_size(members[0], truth)
            self._averages_ranks = by_ranks <= by_scores
        self._tuned.tune_members([self._averaged(members)], truth)
        self._layout, self._by_count = layout, {}
        return self

    def calibrate(self, scores: ScoresLike, labels: LabelsLike, groups: GroupsLike) -> Self:
        """Calibrates on whole groups, and on the groups cut down to fewer inputs."""
        if not self._tuned.state:
            raise SettingError("Call tune first, on other rows with the same labels.")
        members, truth, layout = self._read_labelled(scores, labels, groups, fresh=False)
        if len(mixed := mixed_rows(truth)):
            raise DataError(
                f"Row {mixed[0]} has other labels than the first row of its group, so they are not one case. "
                "Predict each row by itself with ConformalEnsemble, and pass it the groups."
            )
        self._tuned.critical = critical_columns(self.critical, layout.label_names, layout.label_count)
        values, random = self._averaged(members), np.random.default_rng(0)
        cases = [random.permutation(rows) for rows in by_unit(truth.units)]
        case_truth = Truth(truth.labels[[rows[0] for rows in cases]])
        largest = max(map(len, cases))
        counts = [*(count for count in COUNTS if count < largest), largest]
        self._by_count = {
            count: copy(self._tuned).calibrate_combined(_means(values, [rows[:count] for rows in cases]), case_truth)
            for count in counts
        }
        self._layout = layout
        return self

    def predict_sets(self, inputs: Any, alpha: float = 0.1) -> Bools:
        """Returns one set for each case, (cases, L), from (cases, m, L) or a list of (m, L)."""
        alpha, whole = check_alpha(alpha), self._whole
        names = list(inputs[0].columns) if len(inputs) and hasattr(inputs[0], "columns") else None
        none = np.empty((0, len(whole.examples)))
        cases = read_cases(inputs, Scores([none], names=names))
        if not len(cases):
            return none.astype(bool)
        members, back = self._align_new(Scores([np.concatenate(cases)], names=names))
        values, sizes = self._averaged(members), np.array([len(case) for case in cases])
        rows = np.split(np.arange(len(values)), sizes.cumsum()[:-1])
        sets = whole.sets_combined(_means(values, rows), alpha)
        counts = np.array(sorted(self._by_count))
        fitting = counts[counts.searchsorted(sizes, "right") - 1]
        for count in np.unique(fitting).tolist():
            chosen = np.flatnonzero(fitting == count)
            cut = [_drawn(rows[case], count) for case in chosen]
            sets[chosen] |= self._by_count[count].sets_combined(_means(values, cut), alpha)
        return sets[:, back]

    def cannot_rule_out(self, alpha: float = 0.1) -> Bools:
        """The labels that are in every set because too few calibration groups had them, (L,)."""
        return self._whole.cannot_rule_out(alpha)

    @property
    def state(self) -> Params:
        """All that was learned and calibrated so far. It holds no row and no id."""
        state = nest("ranks", self._ranker.state) | nest("tuned", self._tuned.state)
        state["averages_ranks"] = np.array([self._averages_ranks])
        if self._by_count:
            state["counts"] = np.array(sorted(self._by_count))
        for count, model in self._by_count.items():
            state |= nest(str(count), model.state)
        return state

    def restored(self, state: Params) -> Self:
        """Takes over the `state` of a model with the same settings. One that was only tuned can then be calibrated."""
        self._tuned.restored(unnest("tuned", state))
        self._ranker.restored(unnest("ranks", state))
        self._averages_ranks = state["averages_ranks"].item()
        counts = state["counts"].tolist() if "counts" in state else []
        self._by_count = {count: copy(self._tuned).restored(unnest(str(count), state)) for count in counts}
        return self

    def _averaged(self, members: Members) -> Floats:
        """What is averaged over a case's inputs."""
        return self._ranker.combine(members) if self._averages_ranks else members[0]

    def _tuning_size(self, values: Floats, truth: Truth) -> float:
        """The mean log set size of the tuning groups, calibrated on themselves, over usual alphas."""
        cases = by_unit(truth.units)
        means, case_truth = _means(values, cases), Truth(truth.labels[[rows[0] for rows in cases]])
        model = ConformalEnsemble("mean", self.guarantee).tune_members([means], case_truth)
        model.calibrate_combined(means, case_truth)
        return float(np.log1p([model.sets_combined(means, alpha).sum() for alpha in USUAL_ALPHAS]).mean())

    @property
    def _whole(self) -> ConformalEnsemble:
        if not self._by_count:
            raise SettingError("The model is not calibrated. Call tune, and then calibrate(scores, labels, groups).")
        return self._by_count[max(self._by_count)]


def by_unit(units: Ints) -> list[Ints]:
    """Each unit's rows."""
    return np.split(np.argsort(units, kind="stable"), np.bincount(units).cumsum()[:-1])


def mixed_rows(truth: Truth) -> Ints:
    """The rows whose labels differ from those of the first row of their group."""
    first = np.unique(truth.units, return_index=True)[1][truth.units]
    later = np.flatnonzero(first != np.arange(len(first)))
    return later[(truth.labels[later] != truth.labels[first[later]]).any(axis=1)]


def _unseen_ranks(scores: Floats, truth: Truth) -> Floats:
    """Each row's ranks among other groups' rows, as a new case has them. Ranks among its own would flatter it."""
    folds, ranks = random_parts(truth.units, [1] * RANK_FOLDS, 0), np.empty(scores.shape)
    for fold in np.unique(folds):
        held = folds == fold
        ranker = ConformalEnsemble("vote").tune_members([scores[~held]], truth.take(~held))
        ranks[held] = ranker.combine([scores[held]])
    return ranks


def _only(members: Members) -> Floats:
    if len(members) > 1:
        raise DataError("The scores must have the shape (rows, labels). Combine the members first.")
    return members[0]


def _drawn(rows: Ints, count: int) -> Ints:
    """So many of the rows, drawn by their places alone."""
    return rows if len(rows) == count else np.random.default_rng(len(rows)).permutation(rows)[:count]


def _means(values: Floats, cases: Sequence[Ints]) -> Floats:
    """The mean of each case's rows."""
    sizes = np.array([len(rows) for rows in cases])
    return np.add.reduceat(values[np.concatenate(cases)], sizes.cumsum() - sizes) / sizes[:, None]
