"""The plain quantiles of Chatzipapadopoulou's 2025 thesis: np.quantile over a label's positives, with no guarantee."""

from typing import Any

import numpy as np

from ecp.conformal.arrays import Floats, Ints
from ecp.conformal.table import Table


class PlainQuantiles:
    """Reads a table of each label's calibration scores by plain quantiles, as a `Table` reads it by conformal ones."""

    def __init__(self, table: Table) -> None:
        sizes = np.repeat(table.sizes, table.sizes + 1)
        ranks = np.arange(len(sizes)) - np.repeat(table.starts, table.sizes + 1)
        levels = np.maximum(ranks - 1, 0) / np.maximum(sizes - 1, 1)
        levels[(ranks == sizes) & (sizes > 0)] = 1
        self._table = table._replace(p=levels)
        self._knots = np.where(ranks > 0, table.scores, 0).astype(float)
        gaps = np.diff(self._knots, append=0)
        rising = (ranks > 0) & (ranks < sizes) & (gaps > 0)
        self._slopes = np.divide(np.diff(levels, append=0), gaps, out=np.zeros(len(gaps)), where=rising)

    def p_values(self, scores: Floats) -> Floats:
        """The inverse of np.quantile, for (n, L) scores. It is 0 for a label without positives."""
        return self._levels(self._table.starts + self._table.ranks(scores), scores)

    def thresholds(self, alpha: float) -> Floats:
        """For each label, the least score whose `p_values` exceeds alpha; inf where it has no positives.

        It is found by bisection, since the quantile itself is rounded, and may fall on either side of a tied score.
        """
        table, known = self._table, self._table.sizes > 0
        places = (table.starts + np.add.reduceat(table.p <= alpha, table.starts, dtype=np.intp) - 1)[known]
        low, high = table.scores[places], table.scores[places + 1]
        low = np.where(np.isfinite(low), low, high)
        probes = self._around_quantile(places, alpha, low.dtype)
        while ((low < (middle := low / 2 + high / 2)) & (middle < high)).any():
            probe = probes.pop() if probes else middle
            between, above = (low < probe) & (probe < high), self._levels(places, probe) > alpha
            low, high = np.where(between & ~above, probe, low), np.where(between & above, probe, high)
        thresholds = np.full(len(known), np.inf, high.dtype)
        thresholds[known] = high
        return thresholds

    def _around_quantile(self, places: Ints, alpha: float, kind: np.dtype[Any]) -> list[Floats]:
        """A score just below each label's quantile and one just above it, which leave little to bisect."""
        slopes = self._slopes[places]
        rise = np.divide(alpha - self._table.p[places], slopes, out=np.zeros(len(places)), where=slopes > 0)
        quantiles = (self._knots[places] + rise).astype(kind)
        margin = 2 * np.abs(np.spacing(quantiles))
        return [quantiles - margin, quantiles + margin]

    def _levels(self, places: Ints, scores: Floats) -> Floats:
        """The level of each score, given the place of the last calibration score that it reaches."""
        return self._slopes[places] * (scores - self._knots[places]) + self._table.p[places]
