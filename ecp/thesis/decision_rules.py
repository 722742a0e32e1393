"""The ImageCLEF decision rules (Chatzipapadopoulou's 2025 thesis, 3.3.2 and 5.3.1).

They aim at F1, and carry no coverage guarantee.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, Members, blocks
from ecp.conformal.inputs import check_name
from ecp.conformal.means import mean
from ecp.conformal.stacking import are_probabilities, learn_stack, stack
from ecp.metrics.sets import case_f1

DECISIONS = {
    "global-threshold": "The members' mean score must pass one threshold, found by grid search.",
    "label-thresholds": "The mean score must pass the label's own threshold, found by coordinate ascent.",
    "union": "Any member predicts it, each at its own global threshold.",
    "intersection": "Every member predicts it.",
    "dual-threshold": "Every member predicts it, or at least a tuned number of them do.",
    "partial-intersection": "The intersection, or where that is empty, what a tuned number of members predict.",
    "nested": "The union of intersections: of each model's further copies, and of all models' first ones.",
    "expected-f1": "For each case, as many of the likeliest labels as give the best expected F1. Not in the thesis.",
}
SWEEPS = 3
LONGEST_LIST = 50
"""The most labels that `expected-f1` considers for one case."""


def sample_f1(sets: Bools, labels: Bools) -> float:
    """Computes the mean of the cases' F1, which is ImageCLEF's primary score."""
    hits, predicted, true = (np.count_nonzero(cells, axis=1) for cells in (sets & labels, sets, labels))
    return float(case_f1(hits, predicted + true).mean())


def secondary_f1(sets: Bools, labels: Bools, manual: Ints) -> float:
    """Computes `sample_f1` on the manually curated labels alone, over the cases that have one."""
    rows = labels[:, manual].any(axis=1)
    return sample_f1(sets[:, manual][rows], labels[:, manual][rows]) if rows.any() else float("nan")


class Decisions:
    """Every rule, with its thresholds found on the tuning rows given. `teams` are the intersections of `nested`."""

    def __init__(self, members: Members, labels: Bools, teams: Sequence[Sequence[int]]) -> None:
        self._members, self._labels, self._teams = members, labels, teams

    def decide(self, rule: str, members: Members) -> Bools:
        """Predicts labels by one of `DECISIONS`, (n, L)."""
        check_name("rule", rule, DECISIONS)
        if rule == "global-threshold":
            return mean(members) >= self.threshold
        if rule == "label-thresholds":
            return mean(members) >= self.label_thresholds
        if rule == "expected-f1":
            params = learn_stack(self._members, self._labels)
            return np.concatenate(
                [_best_expected(stack([m[at] for m in members], params)) for at in blocks(*members[0].shape)]
            )
        calls = self._calls(members)
        if rule == "nested":
            return np.logical_or.reduce([calls[list(team)].all(axis=0) for team in self._teams])
        return _by_votes(rule, calls, self.quorum(rule))

    @cached_property
    def threshold(self) -> float:
        """The one threshold on the mean score that gives the best F1."""
        return _grid_search(mean(self._members), self._labels)

    @cached_property
    def label_thresholds(self) -> Floats:
        """Each label in turn takes the threshold with the best F1, the others standing still."""
        scores, labels = mean(self._members), self._labels
        grid, thresholds = _grid(scores, labels), np.full(scores.shape[1], self.threshold)
        sets = scores >= self.threshold
        hits, sizes = (sets & labels).sum(axis=1), sets.sum(axis=1) + labels.sum(axis=1)
        columns, rows = np.nonzero((scores >= grid[0]).T)
        candidates = np.split(rows, columns.searchsorted(np.arange(1, len(thresholds))))
        for _, label in product(range(SWEEPS), range(len(thresholds))):
            at = candidates[label]
            column, true = scores[at, label], labels[at, label]
            called = column >= thresholds[label]
            others, size = hits[at] - (called & true), sizes[at] - called
            gains = case_f1(others + true, size + 1) - case_f1(others, size)
            totals = _at_or_above(np.bincount(grid.searchsorted(column, "right") - 1, gains, len(grid)))
            if totals.max() > gains[called].sum() + 1e-9:
                thresholds[label] = grid[totals.argmax()]
                called = column >= thresholds[label]
                hits[at], sizes[at] = others + (called & true), size + called
        return thresholds

    def quorum(self, rule: str) -> int:
        """Returns the votes that a label needs. Where the rule leaves that open, the best on tuning rows."""
        count = len(self._members)
        if rule in ("union", "intersection"):
            return 1 if rule == "union" else count
        calls = self._calls(self._members)
        return max(range(1, max(count, 2)), key=lambda votes: sample_f1(_by_votes(rule, calls, votes), self._labels))

    @cached_property
    def _member_thresholds(self) -> list[float]:
        return [_grid_search(member, self._labels) for member in self._members]

    def _calls(self, members: Members) -> Bools:
        return np.array([member >= t for member, t in zip(members, self._member_thresholds, strict=True)])


def _by_votes(rule: str, calls: Bools, quorum: int) -> Bools:
    votes = calls.sum(axis=0, dtype=np.min_scalar_type(len(calls)))
    if rule != "partial-intersection":
        return votes >= quorum
    return votes >= np.where((votes == len(calls)).any(axis=1, keepdims=True), len(calls), quorum)


def _grid(scores: Floats, labels: Bools) -> Floats:
    steps = np.arange(1, 100) / 100
    if labels.any() and not are_probabilities(scores):
        steps = np.quantile(scores[labels], steps)
    return steps.astype(scores.dtype)


def _at_or_above(counts: Floats | Ints) -> Floats:
    """Sums the counts at each step of the grid and at all steps above it."""
    highest_first = np.flip(counts, -1)
    return np.flip(highest_first.cumsum(axis=-1), -1)


def _grid_search(scores: Floats, labels: Bools) -> float:
    grid = _grid(scores, labels)
    rows, columns = np.nonzero(scores >= grid[0])
    cells = rows * len(grid) + grid.searchsorted(scores[rows, columns], "right") - 1
    hits, sizes = (
        _at_or_above(np.bincount(found, minlength=len(scores) * len(grid)).reshape(len(scores), -1)).astype(int)
        for found in (cells[labels[rows, columns]], cells)
    )
    return float(grid[case_f1(hits, sizes + labels.sum(axis=1, keepdims=True)).mean(axis=0).argmax()])


def _best_expected(p: Floats) -> Bools:
    """Takes expected F1 as a ratio of expectations, and that of an empty set as the chance of no label."""
    best = np.flip(np.sort(p, axis=1), axis=1)[:, :LONGEST_LIST]
    sizes = np.arange(1, best.shape[1] + 1)
    f1 = 2 * np.cumsum(best, axis=1) / (sizes + p.sum(axis=1, keepdims=True))
    cut = best[np.arange(len(p)), f1.argmax(axis=1)]
    return p >= np.where(np.prod(1 - p, axis=1) > f1.max(axis=1), np.inf, cut)[:, None]
