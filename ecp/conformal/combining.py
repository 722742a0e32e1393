"""From members' scores to one score a cell: one scale first, then the aggregator, then a map to probabilities."""

import numpy as np

from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import (
    Bools,
    Floats,
    Ints,
    Members,
    Params,
    each_block,
    nest,
    segment_starts,
    short_buffers,
    unnest,
)
from ecp.conformal.scales import share_one_scale
from ecp.conformal.stacking import are_probabilities, learn_stack, stack, stack_of_labels
from ecp.conformal.truth import Truth
from ecp.errors import SettingError


def learns(aggregator: str, members: Members) -> bool:
    """Whether combining these members needs tuning rows."""
    return AGGREGATORS[aggregator].learn is not None or not share_one_scale(members)


def learn_combining(aggregator: str, members: Members, labels: Bools, votes: int | None = None) -> Params:
    """Learns from tuning rows what `combine` needs."""
    chosen, learned = AGGREGATORS[aggregator], Params()
    if not chosen.gives_probabilities and not share_one_scale(members):
        for place, member in enumerate(members):
            learned |= nest(f"rescaling.{place}", learn_stack([member], labels))
    if chosen.learn:
        learned |= nest("aggregator", chosen.learn(_rescaled(members, learned), labels))
    if votes is not None:
        check_votes(votes, len(members))
        learned["aggregator.quorum"] = np.array([votes])
    return learned


def combines_to_probabilities(aggregator: str, members: Members) -> bool:
    """Whether these members' combined scores lie between 0 and 1, and compare across labels."""
    chosen = AGGREGATORS[aggregator]
    return chosen.gives_probabilities or (not chosen.ranks and all(map(are_probabilities, members)))


def learn_probability_map(aggregator: str, learned: Params, members: Members, labels: Bools) -> Params:
    """Learns a last step for `combine`, which turns ranks, logits or margins into probabilities."""
    return nest("map", learn_stack([combine(aggregator, learned, members)], labels))


def combine(aggregator: str, learned: Params, members: Members) -> Floats:
    """Combines the members' (n, L) scores, row by row."""
    chosen, params, to_probability = AGGREGATORS[aggregator], unnest("aggregator", learned), unnest("map", learned)

    def block(rows: slice) -> Floats:
        with short_buffers():
            combined = chosen.combine(_rescaled([member[rows] for member in members], learned), params)
            return stack([combined], to_probability) if to_probability else combined

    if len(members) == 1 and not params and not to_probability:
        return members[0]
    cells = 1 << 21 if chosen.ranks else 1 << 17  # ranking makes many calls for each block
    combined: Floats = np.empty(members[0].shape, block(slice(0)).dtype)
    each_block(lambda rows: np.copyto(combined[rows], block(rows)), len(combined), combined.shape[1], cells)
    return combined


def can_skip_combining(aggregator: str, learned: Params) -> bool:
    """Whether `reaching` applies: the aggregator has that short cut, and no map to probabilities follows it."""
    return AGGREGATORS[aggregator].reaching is not None and not unnest("map", learned)


def reaching(aggregator: str, learned: Params, members: Members, thresholds: Floats) -> Bools:
    """Returns `combine(...) >= thresholds`, (n, L), without the combined scores."""
    make_test = AGGREGATORS[aggregator].reaching
    assert make_test
    reaches, reached = make_test(unnest("aggregator", learned), thresholds), np.empty(members[0].shape, bool)

    def test(rows: slice) -> None:
        with short_buffers():
            reached[rows] = reaches(_rescaled([member[rows] for member in members], learned))

    each_block(test, len(members[0]), members[0].shape[1], cells=1 << 17)
    return reached


def stacked(members: Members, params: Params) -> Floats:
    """Returns the probabilities that a model from `learn_stack` gives, a block of rows at a time."""
    return combine("stack", nest("aggregator", params), members)


def combine_true_cells(aggregator: str, learned: Params, members: Members, truth: Truth) -> Floats:
    """Returns what `combine` gives in the true cells, without combining the others. It takes `Aggregator.of_labels`.

    Labels with about as many true cells are combined together, as a matrix that holds each one's cells in a column.
    """
    counts = np.bincount(truth.columns, minlength=truth.labels.shape[1])
    by_label, starts = np.argsort(truth.columns, kind="stable"), segment_starts(counts)
    magnitudes = np.digitize(counts, 8 ** np.arange(8))
    combined = np.empty(len(by_label), combine(aggregator, learned, [member[:0] for member in members]).dtype)
    for magnitude in np.unique(magnitudes[counts > 0]):
        labels = np.flatnonzero(magnitudes == magnitude)
        turns = np.arange(counts[labels].max())[:, None] % counts[labels]
        cells = by_label[starts[labels] + turns]
        scores = [member[truth.rows[cells], labels] for member in members]
        combined[cells] = combine(aggregator, _of_labels(aggregator, learned, labels), scores)
    return combined


def _of_labels(aggregator: str, learned: Params, labels: Ints) -> Params:
    """Narrows each step of `combine` to some labels."""
    narrow = AGGREGATORS[aggregator].of_labels
    assert narrow
    narrowed = nest("aggregator", narrow(unnest("aggregator", learned), labels))
    for step in {key.removesuffix(".slopes") for key in learned if key.endswith(".slopes")} - {"aggregator"}:
        narrowed |= nest(step, stack_of_labels(unnest(step, learned), labels))
    return narrowed


def check_votes(votes: int, members: int) -> None:
    """Refuses a number of votes that so many members cannot give."""
    if votes not in range(1, members + 1):
        raise SettingError(f"votes must be a whole number from 1 to the {members} members, not {votes}.")


def _rescaled(members: Members, learned: Params) -> Members:
    """The members as probabilities, where tuning found them to be on different scales."""
    if "rescaling.0.slopes" not in learned:
        return members
    return [stack([member], unnest(f"rescaling.{place}", learned)) for place, member in enumerate(members)]
