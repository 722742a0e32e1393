"""Thresholds that rule labels in at a false-alarm rate: the per-label guarantee for "the label is absent".

Nearly all cells are negatives, so no table of them is built. Each label's highest ones are counted down instead, and
one ranking serves several rates and bootstrap draws, since a draw only changes how often each row counts.
"""

import math
from collections.abc import Sequence

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, each_block, transposed
from ecp.conformal.bounds import threshold_rank
from ecp.conformal.guarantees import PerLabel
from ecp.conformal.truth import Truth

SPARE_DEVIATIONS = 4
"""How far past a threshold's usual rank the rows are ranked at first, in standard deviations of that rank."""
ROUNDING = 1e-8
"""Lets shares such as 1/3 + 1/3 + 1/3 reach a whole number, as a `Table` does."""


def false_alarm_thresholds(
    combined: Floats, truth: Truth, rates: Sequence[float], times: Ints, promise: PerLabel
) -> Floats:
    """Returns the score that each label must exceed, or inf, for each draw and rate: (D, K, L).

    Args:
        combined: the calibration rows' scores, (n, L).
        truth: their truth.
        rates: K false-alarm rates.
        times: (D, n), how often each of D draws holds each row's unit.
        promise: gives the confidence, and what each row of a group weighs.
    """
    true_weights = [np.bincount(truth.columns, drawn[truth.rows], combined.shape[1]) for drawn in times]
    negatives = times.sum(axis=1, keepdims=True) - np.array(true_weights)

    def of_labels(labels: slice) -> Floats:
        absent = ~truth.labels[:, labels]
        reversed_scores = transposed(np.where(absent, -combined[:, labels], np.inf))
        weights = None if truth.groups is None else _weights(absent, truth.groups, promise)
        totals = negatives[:, labels] if weights is None else np.einsum("dn,ln->dl", times, weights)
        allowed = np.array([_allowed(rate, totals, promise.confidence) for rate in rates])
        usual_rank = max(rates) * len(absent) + 1
        depth = math.ceil(usual_rank + SPARE_DEVIATIONS * math.sqrt(usual_rank))
        return -_first_past(reversed_scores, weights, times, allowed, depth)

    if not len(combined):
        return np.full((len(times), len(rates), combined.shape[1]), np.inf, combined.dtype)
    return np.concatenate(each_block(of_labels, combined.shape[1], len(combined), cells=1 << 19), axis=-1)


def _weights(absent: Bools, groups: Ints, promise: PerLabel) -> Floats:
    """What each row weighs for each label, (L, n)."""
    negatives, weights = Truth(absent, groups), np.zeros(absent.shape[::-1])
    weights[negatives.columns, negatives.rows] = promise.cell_weights(negatives)
    return weights


def _allowed(rate: float, totals: Floats, confidence: float | None) -> Floats:
    """The weight of negatives that a threshold's own must pass. Below 0, there are too few for any threshold."""
    units = np.rint(totals).astype(int)
    if confidence:
        return threshold_rank(rate, units, confidence) - 0.5
    return rate * (units + 1) - 1 + ROUNDING


def _first_past(scores: Floats, weights: Floats | None, times: Ints, allowed: Floats, depth: int) -> Floats:
    """The least of each label's (L, n) scores with more than its (K, D, L) `allowed` weight at or below it: (D, K, L).

    Only the `depth` lowest are ranked, and twice as many where those do not reach it.
    """
    depth = min(depth, scores.shape[1])
    rows = np.argpartition(scores, depth - 1)[:, :depth]
    rows = np.take_along_axis(rows, np.take_along_axis(scores, rows, 1).argsort(), 1)
    counted = times.take(rows, axis=1)
    if weights is None:
        running, allowed = counted.cumsum(axis=-1, dtype=np.int32), np.floor(allowed).astype(np.int32)
    else:
        running = (counted * np.take_along_axis(weights, rows, 1)).cumsum(axis=-1)
    if depth < scores.shape[1] and (running[..., -1] <= allowed).any():
        return _first_past(scores, weights, times, allowed, 2 * depth)
    places = np.array([np.argmax(running > weight[..., None], axis=-1) for weight in allowed])
    labels = np.arange(len(scores))
    return np.where(allowed < 0, -np.inf, scores[labels, rows[labels, places]]).swapaxes(0, 1)
