"""One set for a real group of inputs, such as a patient's views, calibrated on other such groups."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints
from ecp.conformal.ensemble import ConformalEnsemble
from ecp.conformal.inputs import Scores, check_alpha, read_cases, read_classes, read_groups, read_scores
from ecp.conformal.truth import Truth


class GroupedEnsemble:
    """Ranks each input against tuning rows, averages a case's ranks, and calibrates that on whole groups.

    It assumes only that groups are exchangeable, however alike the inputs within one are. Scores are (n, L).
    Labels are (n, L) indicators or (n,) classes, and must agree within a group. With classes, the guarantee
    `per-case` is the marginal one and `per-label` the class-conditional one.
    """

    def __init__(self, guarantee: str = "per-case", critical: Mapping[Any, float | None] | None = None) -> None:
        self.ranker = ConformalEnsemble("vote")
        self.model = ConformalEnsemble("mean", guarantee, critical)

    def tune(self, scores: Any, labels: Any, groups: Any = None) -> Self:
        """These rows must not be used to calibrate or test."""
        scores, truth = _read(scores, labels, groups)
        self.ranker.tune_members([scores], truth)
        self.model.tune_members([self.ranker.combine([scores])], truth)
        return self

    def calibrate(self, scores: Any, labels: Any, groups: Any) -> Self:
        scores, truth = _read(scores, labels, groups)
        if not self.ranker.state or self.ranker.state["shape"][1] != scores.shape[1]:
            raise ValueError("Call tune first, on other rows with the same labels.")
        if len(mixed := mixed_rows(truth)):
            raise ValueError(
                f"Row {mixed[0]} has other labels than the first row of its group, so they are not one case. "
                "Predict each row by itself with ConformalEnsemble, and pass it the groups."
            )
        cases = by_unit(truth.units)
        labels = truth.labels[[rows[0] for rows in cases]]
        self.model.calibrate_combined(self.combine([scores[rows] for rows in cases]), Truth(labels))
        return self

    def predict_sets(self, inputs: Any, alpha: float = 0.1) -> Bools:
        """(cases, L), from (cases, m, L) or a list of (m, L)."""
        cases = read_cases(inputs, Scores([np.empty((0, len(self.model.examples)))]))
        return self.model.sets_combined(self.combine(list(cases)), check_alpha(alpha))

    def combine(self, cases: list[Floats]) -> Floats:
        if not cases:
            return np.empty((0, self.ranker.state["shape"][1]))
        sizes = np.array([len(case) for case in cases])
        ranks = self.ranker.combine([np.concatenate(cases)])
        return np.add.reduceat(ranks, sizes.cumsum() - sizes) / sizes[:, None]


def by_unit(units: Ints) -> list[Ints]:
    """Each unit's rows."""
    return np.split(np.argsort(units, kind="stable"), np.bincount(units).cumsum()[:-1])


def mixed_rows(truth: Truth) -> Ints:
    """The rows whose labels differ from those of the first row of their group."""
    first = np.unique(truth.units, return_index=True)[1]
    return np.flatnonzero((truth.labels != truth.labels[first[truth.units]]).any(axis=1))


def _read(scores: Any, labels: Any, groups: Any) -> tuple[Floats, Truth]:
    given = read_scores(scores)
    if len(given.members) > 1:
        raise ValueError("The scores must have the shape (rows, labels). Combine the members first.")
    return given.members[0], Truth(read_classes(labels, given), read_groups(groups, given.shape[0], given.ids))
