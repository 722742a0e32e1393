"""Votes among members, each of which ranks a score among its own for the label's tuning positives."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecp.conformal.arrays import Bools, Floats, Ints, Members, Params, blocks, nest, segment_starts, unnest
from ecp.conformal.means import learn_weights, mean, weights_of_labels
from ecp.conformal.stacking import learn_scale, log_odds, sigmoid
from ecp.conformal.table import Ranker, Table, segment_order
from ecp.conformal.truth import Truth

BALLOTS = 240
"""A weighted vote shares these out among the members, since bytes add up several times faster than fractions."""
RANKS = 255
"""A vote tells this many ranks apart for a label. More would be slower, and ties go to the mean score anyway."""


def majority(count: int) -> int:
    """The votes that a label needs among `count` members. A tie keeps the label."""
    return (count + 1) // 2


def quorum_value(values: list[NDArray[Any]], weights: NDArray[Any], quorum: float) -> NDArray[Any]:
    """For each cell, the largest of the members' values (>= 0) that members weighing `quorum` reach.

    With weights of 1 that is the quorum-th largest; with a quorum of half the weight, a weighted median.
    """
    if np.all(weights == 1):
        return _kth_largest(values, math.ceil(quorum))
    best = np.zeros_like(values[0])
    support, ballot = np.empty((2, *best.shape), weights.dtype)
    yes_or_no = best.dtype == np.uint8 and all(value.max(initial=0) <= 1 for value in values)
    candidates: list[Any] = [np.uint8(1)] if yes_or_no else values
    for value in candidates:
        support[:] = 0
        for other, weight in zip(values, weights, strict=True):
            support += weight if other is value else np.multiply((other >= value).view(np.uint8), weight, out=ballot)
        np.maximum(best, value * (support >= quorum).view(np.uint8), out=best)
    return best


def _kth_largest(values: list[NDArray[Any]], k: int) -> NDArray[Any]:
    """Passes each value down the k largest so far, cell by cell."""
    largest: list[NDArray[Any]] = []
    for value in values:
        for place, held in enumerate(largest):
            largest[place], value = np.maximum(held, value), np.minimum(held, value)
        largest = [*largest, value][:k]
    return largest[-1]


def learn_vote(members: Members, labels: Bools) -> Params:
    """Keeps each member's sorted scores for each label's positives: at most RANKS of them, evenly spaced in rank."""
    truth = Truth(labels)
    examples, kept = truth.examples, np.minimum(truth.examples, RANKS)
    label = np.arange(len(kept)).repeat(kept)
    number_within_label = np.arange(1, len(label) + 1) - segment_starts(kept)[label]
    rank_within_label = number_within_label * (examples[label] + 1) // (kept[label] + 1)
    chosen = segment_starts(examples)[label] + rank_within_label - 1
    params: Params = {
        "weights": np.ones(len(members), np.min_scalar_type(len(members))),
        "quorum": np.array([majority(len(members))]),
        "examples": kept,
        "scale": learn_scale(mean([member[:: max(1, labels.size >> 20)] for member in members])),
    }
    for m, member in enumerate(members):
        scores = truth.true_scores(member)
        scores = scores[segment_order(scores, truth.columns, len(kept))[chosen]]
        params |= nest(str(m), Table.build(scores, np.ones(len(scores)), label, len(kept))._asdict())
    return params


def learn_weighted_vote(members: Members, labels: Bools) -> Params:
    """As `learn_vote`, with each label's ballots shared out by the members' weights."""
    weights = learn_weights(members, labels)["weights"]
    running_total = np.rint(BALLOTS * weights.cumsum(axis=0))  # rounded, so that the ballots add up exactly
    ballots = np.diff(running_total, axis=0, prepend=0)
    return learn_vote(members, labels) | {"weights": ballots.astype(np.uint8), "quorum": np.array([BALLOTS // 2])}


def vote(members: Members, params: Params) -> Floats:
    """The rank among tuning positives that a quorum of members gives, plus the mean score to break ties."""
    rankers = list(map(Ranker, _tables(params)))
    layout, weights = rankers[0], params["weights"]  # every member has as many scores for a label, and so one order
    if weights.ndim == 2:
        weights = weights[:, layout.order, None]
    ranks = [ranker.by_label(member) for ranker, member in zip(rankers, members, strict=True)]
    rank = layout.by_case(quorum_value(ranks, weights, params["quorum"].item()))
    combined = np.empty(rank.shape)
    for rows in blocks(len(rank), rank.shape[1], cells=1 << 16):
        combined[rows] = _with_ties_broken(rank[rows], [member[rows] for member in members], params)
    return combined


def _with_ties_broken(rank: Ints | Floats, members: Members, params: Params) -> Floats:
    """Adds the mean score, from 0 to 1, to a rank, and scales the sum to lie from 0 to 1."""
    average, scale = mean(members), params["scale"]
    combined = (sigmoid(log_odds(average, scale)) if scale[1] else np.clip(average, 0, 1)).astype(float)
    combined += rank
    combined /= params["examples"] + 1.0
    return combined


def vote_reaching(params: Params, thresholds: Floats) -> Callable[[Members], Bools]:
    """Makes a test of whether a `vote` reaches each label's threshold, which ranks no score.

    Ties decide at one rank alone. So it is enough to know whether a quorum gives that rank, and whether the next.
    """
    examples, tables = params["examples"], _tables(params)
    first_sure = _first_rank_reaching(thresholds, examples)

    def least_scores(rank: Ints) -> list[Floats]:
        places = np.clip(rank, 0, examples)
        return [np.where(rank > examples, np.inf, table.scores[table.starts + places]) for table in tables]

    tied_rank, tied_from, sure_from = first_sure - 1.0, least_scores(first_sure - 1), least_scores(first_sure)

    def reaches(members: Members) -> Bools:
        def has_quorum(least: list[Floats]) -> Bools:
            ayes = [(member >= own).view(np.uint8) for member, own in zip(members, least, strict=True)]
            return quorum_value(ayes, params["weights"], params["quorum"].item()).view(bool)

        wins_tie = _with_ties_broken(tied_rank, members, params) >= thresholds
        return has_quorum(sure_from) | (has_quorum(tied_from) & wins_tie)

    return reaches


def _first_rank_reaching(thresholds: Floats, examples: Ints) -> Ints:
    """The least rank that reaches each threshold whatever the tie-break, or one more than there are."""
    ranks = np.arange(examples.max(initial=0) + 1)[:, None]
    return np.minimum(np.count_nonzero(ranks / (examples + 1.0) < thresholds, axis=0), examples + 1)


def _tables(params: Params) -> list[Table]:
    return [Table(**unnest(str(member), params)) for member in range(len(params["weights"]))]


def vote_of_labels(params: Params, labels: Ints) -> Params:
    """Narrows what a vote has learned to some labels."""
    narrowed = weights_of_labels(params, labels) | {"examples": params["examples"][labels]}
    for member, table in enumerate(_tables(params)):
        narrowed |= nest(str(member), table.take(labels)._asdict())
    return narrowed
