"""Thresholds that rule labels in at a precision, by Learn-then-Test (Angelopoulos et al., arXiv 2110.01052)."""

from collections.abc import Sequence

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, Params, each_block, segment_starts, transposed
from ecp.conformal.bounds import examples_needed
from ecp.conformal.truth import Truth

CANDIDATES = 100
"""The thresholds that are tried for each label."""
IMAGINED_FALSE_ALARMS = 2


def learn_candidates(combined: Floats, truth: Truth) -> Params:
    """Learns each label's candidate thresholds from the highest down, (L, K), with each one's share and precision.

    A few imagined false alarms keep a lucky handful of top cases from looking the most precise.
    """
    ranks = np.unique(np.geomspace(1, len(combined), CANDIDATES).astype(int))

    def of_labels(labels: slice) -> tuple[Floats, Ints, Ints]:
        scores = transposed(combined[:, labels])
        ranked = np.sort(scores)
        candidates = np.nextafter(ranked[:, -ranks], -np.inf, dtype=ranked.dtype)
        true = transposed(truth.labels[:, labels])
        flagged = [_count_above(*label) for label in zip(candidates, ranked, strict=True)]
        ranked_true = [np.sort(own[is_true]) for own, is_true in zip(scores, true, strict=True)]
        right = [_count_above(*label) for label in zip(candidates, ranked_true, strict=True)]
        return candidates, np.array(flagged), np.array(right)

    parts = each_block(of_labels, combined.shape[1], len(combined), cells=1 << 19)
    candidates, flagged, right = map(np.concatenate, zip(*parts, strict=True))
    precision = right / (flagged + IMAGINED_FALSE_ALARMS)
    return {"candidates": candidates, "candidate_share": flagged / len(combined), "candidate_precision": precision}


def precision_thresholds(
    combined: Floats,
    truth: Truth,
    precisions: Sequence[float],
    times: Ints,
    learned: Params,
    confidence: float,
    seed: int,
) -> Floats:
    """Returns the score that each label must exceed, or inf, for each draw and precision: (D, K, L).

    Each candidate gets an exact binomial test. Tests begin at the candidate with the most evidence on the tuning rows,
    and go down until one fails.

    Args:
        combined: the calibration rows' scores, (n, L).
        truth: their truth.
        precisions: K precisions.
        times: (D, n), how often each of D draws holds each row's unit.
        learned: what `learn_candidates` gave.
        confidence: the share of calibration sets for which each label's promise holds.
        seed: draws the order of each group's rows.
    """
    thresholds = np.full((len(times), len(precisions), combined.shape[1]), np.inf, learned["candidates"].dtype)
    most_right = np.bincount(truth.columns, times.max(axis=0)[truth.rows], combined.shape[1])
    with_enough = np.flatnonzero(most_right >= examples_needed(1 - min(precisions), confidence))

    def test(places: slice) -> None:
        labels = with_enough[places]
        candidates = learned["candidates"][labels]
        scores, own = combined[:, labels], Truth(truth.labels[:, labels], truth.groups)
        flagged, right = _trials(candidates, scores, own, times, seed)
        for place, precision in enumerate(precisions):
            margin = learned["candidate_precision"][labels] - precision
            evidence = margin * np.sqrt(learned["candidate_share"][labels])
            reached = _reached(flagged, right, evidence.argmax(axis=1), precision, confidence)
            thresholds[:, place, labels] = np.where(reached, candidates, np.inf).min(axis=-1)

    each_block(test, len(with_enough), len(combined), cells=1 << 19)
    return thresholds


def _reached(flagged: Ints, right: Ints, first: Ints, precision: float, confidence: float) -> Bools:
    """Which of the (D, L, K) candidates pass their test, as do all before them from each label's `first` on."""
    from scipy.special import bdtr  # slow to import

    tested = np.arange(flagged.shape[-1]) >= first[:, None]

    def up_to_a_failure(passed: Bools) -> Bools:
        return tested & np.logical_and.accumulate(passed | ~tested, axis=-1)

    passed = up_to_a_failure(right >= precision * flagged)  # the test is slow, and no other count can pass it
    passed[passed] = bdtr((flagged - right)[passed], flagged[passed], 1 - precision) <= 1 - confidence
    return up_to_a_failure(passed)


def _trials(candidates: Floats, scores: Floats, truth: Truth, times: Ints, seed: int) -> Ints:
    """How many units each candidate flags in each draw, and how many of those rightly: (2, D, L, K)."""
    counts = _rows_above(candidates, scores, truth.labels, times)
    if truth.groups is None:
        return counts
    # A group's one trial is the first of its flagged rows, in a random order. The later ones are taken off.
    shadowed = np.minimum(scores, _highest_before(scores, truth.units, seed))
    return counts - _rows_above(candidates, shadowed, truth.labels, times)


def _rows_above(candidates: Floats, scores: Floats, labels: Bools, times: Ints) -> Ints:
    """How many rows of each draw score above each candidate, and how many of those have the label: (2, D, L, K)."""
    counts = np.empty((2, len(times), *candidates.shape), int)
    by_row = np.ascontiguousarray(times.T, np.int32)
    for label, (own, true) in enumerate(zip(transposed(scores), transposed(labels), strict=True)):
        counts[0, :, label] = _drawn_above(candidates[label], own, by_row)
        counts[1, :, label] = _drawn_above(candidates[label], own[true], by_row[true])
    return counts


def _drawn_above(candidates: Floats, scores: Floats, times: Ints) -> Ints:
    """How many of the scores lie above each of K candidates, where each counts its (n, D) `times`: (D, K)."""
    order = np.argsort(scores)
    running = np.zeros((len(scores) + 1, times.shape[1]), times.dtype)
    np.cumsum(times.take(order[::-1], axis=0), axis=0, out=running[1:])
    return running[_count_above(candidates, scores[order])].T


def _count_above(candidates: Floats, ascending: Floats) -> Ints:
    return len(ascending) - ascending.searchsorted(candidates, "right")


def _highest_before(combined: Floats, units: Ints, seed: int) -> Floats:
    """For each row, the highest scores of the rows that come before it in a random order of its unit."""
    order = np.lexsort((np.random.default_rng([seed, 6]).random(len(units)), units))
    turns = np.arange(len(order)) - segment_starts(np.bincount(units))[units[order]]
    highest = np.full(combined.shape, -np.inf, combined.dtype)
    for turn in range(1, turns.max(initial=0) + 1):
        places = np.flatnonzero(turns == turn)
        previous = order[places - 1]
        highest[order[places]] = np.maximum(highest[previous], combined[previous])
    return highest
