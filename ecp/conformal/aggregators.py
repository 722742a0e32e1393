"""The five aggregators. Each turns the members' scores into one score a cell, row by row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecp.conformal.arrays import Bools, Floats, Ints, Members, Params, blocks, nest, segment_starts, unnest
from ecp.conformal.ranking import ranking_quality
from ecp.conformal.stacking import learn_scale, learn_stack, log_odds, sigmoid, stack, stack_of_labels
from ecp.conformal.table import Ranker, Table, segment_order
from ecp.conformal.truth import Truth

BALLOTS = 240
"""A weighted vote shares these out among the members, since bytes add up several times faster than fractions."""
RANKS = 255
"""A vote tells this many ranks apart for a label. More would be slower, and ties go to the mean score anyway."""


@dataclass(frozen=True)
class Aggregator:
    """A way to combine members, with the sentence that menus show for it."""

    summary: str
    combine: Callable[[Members, Params], Floats]
    learn: Callable[[Members, Bools], Params] | None = None
    """From tuning rows only."""
    ranks: bool = False
    """Whether the result is a rank within its label, which says nothing across labels."""
    gives_probabilities: bool = False
    """Whether the result is a calibrated probability, whatever the members' scales."""
    of_labels: Callable[[Params, Ints], Params] | None = None
    """Narrows what was learned to some labels. Only for one whose result for a cell depends on no other label."""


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


def mean(members: Members, _: Params | None = None) -> Floats:
    """The members' average, without a stacked copy of them."""
    if len(members) == 1:
        return members[0]
    total = np.add(members[0], members[1], dtype=np.result_type(*members))
    for member in members[2:]:
        total += member
    total /= len(members)
    return total


def _weighted_mean(members: Members, params: Params) -> Floats:
    total = np.zeros(members[0].shape, np.result_type(*members))
    for member, weight in zip(members, params["weights"], strict=True):
        total += member * weight
    return total


def _learn_weights(members: Members, labels: Bools) -> Params:
    """Weights (M, L) that rise with a member's average precision on the label.

    A label with few tuning examples borrows the member's record on all labels.
    """
    rows = slice(None, None, max(1, min(len(labels) // 2000, labels.size >> 20)))
    precision = np.nan_to_num([ranking_quality(member[rows], labels[rows])[1] for member in members])
    examples = labels[rows].sum(axis=0)
    trust = examples / (examples + 50)
    overall = (precision * trust).sum(axis=1, keepdims=True) / (trust.sum() or 1)
    skill = trust * precision + (1 - trust) * overall
    weights = np.exp((skill - skill.max(axis=0)) / 0.04)
    return {"weights": (weights / weights.sum(axis=0)).astype(np.float32)}


def _learn_vote(members: Members, labels: Bools) -> Params:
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


def _learn_weighted_vote(members: Members, labels: Bools) -> Params:
    weights = _learn_weights(members, labels)["weights"]
    running_total = np.rint(BALLOTS * weights.cumsum(axis=0))  # rounded, so that the ballots add up exactly
    ballots = np.diff(running_total, axis=0, prepend=0)
    return _learn_vote(members, labels) | {"weights": ballots.astype(np.uint8), "quorum": np.array([BALLOTS // 2])}


def _vote(members: Members, params: Params) -> Floats:
    """The rank among tuning positives that a quorum of members gives, plus the mean score to break ties."""
    rankers = [Ranker(Table(**unnest(str(m), params))) for m in range(len(members))]
    layout, weights = rankers[0], params["weights"]  # every member has as many scores for a label, and so one order
    if weights.ndim == 2:
        weights = weights[:, layout.order, None]
    ranks = [ranker.by_label(member) for ranker, member in zip(rankers, members, strict=True)]
    rank = layout.by_case(quorum_value(ranks, weights, params["quorum"].item()))
    combined, places = np.empty(rank.shape), params["examples"] + 1.0
    for rows in blocks(len(rank), rank.shape[1], cells=1 << 16):
        average, block = mean([member[rows] for member in members]), combined[rows]
        block[:] = sigmoid(log_odds(average, params["scale"])) if params["scale"][1] else np.clip(average, 0, 1)
        block += rank[rows]
        block /= places
    return combined


def _weights_of_labels(params: Params, labels: Ints) -> Params:
    """Narrows weights that differ by label, if there are any."""
    if "weights" not in params or params["weights"].ndim == 1:
        return params
    return params | {"weights": params["weights"][:, labels]}


def _vote_of_labels(params: Params, labels: Ints) -> Params:
    narrowed = _weights_of_labels(params, labels) | {"examples": params["examples"][labels]}
    for member in map(str, range(len(params["weights"]))):
        narrowed |= nest(member, Table(**unnest(member, params)).take(labels)._asdict())
    return narrowed


AGGREGATORS = {
    "mean": Aggregator("The average of the members' scores.", mean, of_labels=_weights_of_labels),
    "weighted-mean": Aggregator(
        "An average that trusts the better members more.", _weighted_mean, _learn_weights, of_labels=_weights_of_labels
    ),
    "vote": Aggregator("A majority vote of the members.", _vote, _learn_vote, ranks=True, of_labels=_vote_of_labels),
    "weighted-vote": Aggregator(
        "A vote in which better members count more.", _vote, _learn_weighted_vote, ranks=True, of_labels=_vote_of_labels
    ),
    "stack": Aggregator(
        "A small model that has learned how to mix the members.",
        stack,
        learn_stack,
        gives_probabilities=True,
        of_labels=stack_of_labels,
    ),
}
