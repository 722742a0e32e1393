"""Metrics of prediction sets at many alphas, from how many of the alphas keep each cell."""

from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ecp.conformal.arrays import Floats, Ints, each_block
from ecp.conformal.guarantees import Guarantee
from ecp.conformal.truth import Truth
from ecp.metrics.sets import SetOutcomes, as_promised, covered_share, label_f1, measurable

Number = TypeVar("Number", bound=np.number)


class OutcomeCurve:
    """Sets at ascending alphas, compared with the truth.

    Args:
        levels: (n, L), how many of the alphas keep each cell.
        count: the number of alphas.
        truth: the rows' true labels.
        promise: the guarantee that the sets were made for, as tuned.
    """

    def __init__(self, levels: Ints, count: int, truth: Truth, promise: Guarantee | None = None) -> None:
        self._levels, self._bins, self._truth, self._promise = levels, count + 1, truth, promise
        self._true_levels, self._weighed = levels[truth.rows, truth.columns], as_promised(truth)

    @cached_property
    def outcomes(self) -> list[SetOutcomes]:
        """The outcomes at each alpha."""
        return [
            SetOutcomes(self._truth, self._true_levels > place, sizes, flagged, self._weighed, self._promise)
            for place, (sizes, flagged) in enumerate(zip(self._sizes(), self._flagged, strict=True))
        ]

    def metric(self, name: str) -> Floats:
        """Returns one of `SetOutcomes.metrics` at each alpha. Coverages, set size and macro-F1 need no row's set."""
        if guarantee := measurable(self._promise).get(name):
            covered = (self._true_levels > place for place in range(self._bins - 1))
            return np.array([covered_share(guarantee.measured(cells, self._weighed)) for cells in covered])
        if name == "set_size":
            return self._flagged.sum(axis=1) / self._truth.row_weights.sum()
        if name == "macro_f1":
            columns, width = self._truth.columns, self._levels.shape[1]
            weights = self._truth.row_weights[self._truth.rows]
            keys = self._bins * columns + self._true_levels
            true = np.bincount(keys, weights, self._bins * width).reshape(width, -1).astype(float)
            return label_f1(_above(true), true.sum(axis=1), self._flagged).mean(axis=1)
        return np.array([outcomes.metric(name) for outcomes in self.outcomes])

    @cached_property
    def _flagged(self) -> Floats:
        """For each alpha and label, the weight of the rows whose set has it."""
        (height, width), truth = self._levels.shape, self._truth

        def histograms(labels: slice) -> Floats | Ints:
            block = self._levels[:, labels]
            keys = block + (self._bins * np.arange(block.shape[1])).astype(np.uint32)
            weights = None if truth.groups is None else np.repeat(truth.row_weights, block.shape[1])
            return np.bincount(keys.ravel(), weights, block.shape[1] * self._bins).reshape(-1, self._bins)

        return _above(np.concatenate(each_block(histograms, width, height, cells=1 << 19), dtype=float))

    def _sizes(self) -> Ints:
        """For each alpha and row, the size of its set."""

        def histograms(rows: slice) -> Ints:
            block = self._levels[rows]
            keys = block + self._bins * np.arange(len(block))[:, None]
            return np.bincount(keys.ravel(), minlength=len(block) * self._bins).reshape(-1, self._bins)

        by_block = each_block(histograms, len(self._levels), self._levels.shape[1], cells=1 << 18)
        return _above(np.concatenate(by_block, dtype=np.int32))


def _above(histograms: NDArray[Number]) -> NDArray[Number]:
    """Turns (items, levels) counts at each level into (levels - 1, items) counts above each level but the last."""
    highest_first = histograms.T[:0:-1]
    running_totals = highest_first.cumsum(axis=0, dtype=histograms.dtype)
    return running_totals[::-1]
