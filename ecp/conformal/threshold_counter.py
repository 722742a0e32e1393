"""Sets at many alphas in one pass, as the number of thresholds that each score reaches."""

import numpy as np

from ecp.conformal.arrays import Floats, Ints, blocks, short_buffers

STEP_COST, TAKING_COST = 1.3, 16
"""In comparisons of a score with a threshold: counting one that repeats, and taking a label out of its rows."""


class ThresholdCounter:
    """Counts how many of its label's thresholds each score reaches. It is quickest on small blocks of rows.

    A rare label has the same threshold at many alphas. So all labels meet their few lowest distinct thresholds, and
    only those that have more are taken out to meet every one.

    Args:
        thresholds: (K, L), or (K, 1) where all labels share them.
    """

    def __init__(self, thresholds: Floats) -> None:
        self._thresholds, self._dtype = thresholds, np.min_scalar_type(len(thresholds))
        self._others: Ints | None = None
        if len(thresholds) <= TAKING_COST or thresholds.shape[1] == 1:
            return
        steps, repeats = _distinct(thresholds)
        unfinished = np.isfinite(steps).mean(axis=1)
        costs = STEP_COST * np.arange(len(steps)) + unfinished * (TAKING_COST + len(thresholds))
        if costs.min() < len(thresholds):
            shared = int(costs.argmin())
            self._always = np.count_nonzero(np.isneginf(thresholds), axis=0).astype(self._dtype)
            self._steps, self._repeats = steps[:shared, None], repeats[:shared, None].astype(self._dtype)
            self._others = np.flatnonzero(np.isfinite(steps[shared]))
            self._thresholds = thresholds.take(self._others, axis=1)

    def count(self, scores: Floats) -> Ints:
        """Returns the count for each of the (n, L) scores."""
        with short_buffers():
            if self._others is None:
                return self._count_each(scores)
            reached = (scores >= self._steps).view(np.uint8) * self._repeats
            counts = reached.sum(axis=0, dtype=self._dtype) + self._always
            counts[:, self._others] = self._count_each(scores.take(self._others, axis=1, mode="wrap"))
        return counts

    def _count_each(self, scores: Floats) -> Ints:
        if len(self._thresholds) == 1:
            return (scores >= self._thresholds[0]).view(np.uint8)
        counts = np.zeros(scores.shape, self._dtype)
        for some in blocks(len(self._thresholds), scores.size, cells=1 << 19):
            counts += (scores >= self._thresholds[some, None]).view(np.uint8).sum(axis=0, dtype=self._dtype)
        return counts


def _distinct(thresholds: Floats) -> tuple[Floats, Ints]:
    """Each label's distinct finite thresholds in order and then inf, (K + 1, L), and how often each stands."""
    ordered = np.sort(thresholds, axis=0)
    finite = np.isfinite(ordered)
    is_new = finite & (ordered != np.vstack([np.full_like(ordered[:1], np.nan), ordered[:-1]]))
    places = (is_new.cumsum(axis=0) - 1)[finite], np.nonzero(finite)[1]
    steps = np.full((len(ordered) + 1, ordered.shape[1]), np.inf, ordered.dtype)
    repeats = np.zeros(steps.shape, int)
    steps[places] = ordered[finite]
    np.add.at(repeats, places, 1)
    return steps, repeats
