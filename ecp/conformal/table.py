"""Calibration tables: the step functions from scores to p-values."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ecp.conformal.arrays import Floats, Ints, blocks, concatenated_ranges, segment_starts

FEW = 64
"""Up to this many calibration scores are quicker to compare with than to search."""


def segment_order(scores: Floats, segments: Ints, count: int) -> Ints:
    """The order that sorts by segment, and by score within each."""
    order = np.argsort(scores)
    return order[np.argsort(segments.astype(np.min_scalar_type(count))[order], kind="stable")]


class Table(NamedTuple):
    """Sorted calibration scores with the p-value that each one reaches.

    There is one segment for each label, or one for all of them. A segment begins at its
    entry in `starts` with a score of -inf, which holds the p-value of a score below all others.
    """

    scores: Floats
    p: Floats
    starts: Ints

    @classmethod
    def build(cls, scores: Floats, weights: Floats, segments: Ints, count: int) -> Self:
        """p = (1 + weight scoring <= s) / (1 + total weight) in each of `count` segments. A unit weighs at most 1."""
        scores = np.concatenate([np.full(count, -np.inf, scores.dtype), scores])
        weights = np.concatenate([np.ones(count), weights])
        segments = np.concatenate([np.arange(count), segments])
        order = segment_order(scores, segments, count)
        sizes = np.bincount(segments, minlength=count)
        starts = segment_starts(sizes)
        total = np.cumsum(weights[order])
        # Rounding lets shares such as 1/3 + 1/3 + 1/3 reach a whole number, so p meets alpha exactly.
        below = np.round(total - np.repeat(total[starts] - 1, sizes), 8)
        return cls(scores[order], below / np.repeat(below[starts + sizes - 1], sizes), starts)

    @classmethod
    def pooled(cls, scores: Floats, weights: Floats) -> Self:
        """A table of one segment, for all labels."""
        return cls.build(scores, weights, np.zeros(len(scores), int), 1)

    @property
    def sizes(self) -> Ints:
        """How many calibration scores each segment has."""
        return np.diff(self.starts, append=len(self.scores)) - 1

    def segments(self) -> list[slice]:
        """Where each segment stands."""
        return [slice(*ends) for ends in pairwise([*self.starts.tolist(), len(self.scores)])]

    def take(self, segments: Ints) -> "Table":
        """The table of some of its segments."""
        lengths = self.sizes[segments] + 1
        places = concatenated_ranges(self.starts[segments], lengths)
        return Table(self.scores[places], self.p[places], segment_starts(lengths))

    def ranks(self, scores: Floats) -> Ints:
        """How many calibration scores are at or below each of the (n, L) scores."""
        if len(self.starts) == 1:
            return np.searchsorted(self.scores[1:], scores, side="right")
        ranker = Ranker(self)
        ranks: Ints = np.empty(scores.shape, ranker.dtype)
        for rows in blocks(len(scores), scores.shape[1], cells=1 << 19):
            ranks[rows] = ranker.by_case(ranker.by_label(scores[rows]))
        return ranks

    def p_values(self, scores: Floats) -> Floats:
        """The p-value of each of the (n, L) scores."""
        return self.p[self.starts + self.ranks(scores)]

    def thresholds(self, alpha: float | Floats) -> Floats:
        """For each segment, the least score whose p-value exceeds alpha; -inf where all do."""
        out = self.p <= (np.repeat(alpha, self.sizes + 1) if np.ndim(alpha) else alpha)
        return self.scores[self.starts + np.add.reduceat(out, self.starts, dtype=np.intp)]


class Ranker:
    """Ranks a block of scores in a table that has a segment for each label.

    Most labels are rare. Comparing them all with their first score, then their second, beats searching each.

    Attributes:
        order: the labels, from the most calibration scores to the fewest.
    """

    def __init__(self, table: Table) -> None:
        self.order = np.argsort(-table.sizes, kind="stable")
        sizes, firsts = table.sizes[self.order], table.starts[self.order] + 1
        self.dtype = np.min_scalar_type(sizes[0])
        common = np.count_nonzero(sizes > FEW)
        self._searched = [table.scores[first:end] for first, end in np.c_[firsts, firsts + sizes][:common].tolist()]
        labels_left = np.searchsorted(-sizes, -np.arange(sizes[common:].max(initial=0)))
        self._steps = [table.scores[firsts[common:end] + k, None] for k, end in enumerate(labels_left.tolist())]
        self._with_scores = self.order[: np.count_nonzero(sizes)]

    def by_label(self, scores: Floats) -> Ints:
        """The ranks of (n, L) scores as (L, n), with the labels in `order`."""
        columns, common = scores.T[self._with_scores], len(self._searched)
        found = np.zeros(scores.shape[::-1], self.dtype)
        for rank, known, column in zip(found, self._searched, columns, strict=False):
            rank[:] = known.searchsorted(column, "right")
        for step in self._steps:
            rare = slice(common, common + len(step))
            found[rare] += (columns[rare] >= step).view(np.uint8)
        return found

    def by_case(self, values: Ints) -> Ints:
        """Turns values that stand as those of `by_label` back into (n, L)."""
        restored = np.empty_like(values)
        restored[self.order] = values
        return np.ascontiguousarray(restored.T)
