"""The five aggregators. Each turns the members' scores into one score a cell, row by row."""

from collections.abc import Callable
from dataclasses import dataclass

from ecp.conformal.arrays import Bools, Floats, Ints, Members, Params
from ecp.conformal.means import learn_weights, mean, weighted_mean, weights_of_labels
from ecp.conformal.stacking import learn_stack, stack, stack_of_labels
from ecp.conformal.votes import learn_vote, learn_weighted_vote, vote, vote_of_labels, vote_reaching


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
    reaching: Callable[[Params, Floats], Callable[[Members], Bools]] | None = None
    """Makes a test of `combine(members, params) >= thresholds`, where that takes far less work than combining."""


AGGREGATORS = {
    "mean": Aggregator("The average of the members' scores.", mean, of_labels=weights_of_labels),
    "weighted-mean": Aggregator(
        "An average that trusts the better members more.", weighted_mean, learn_weights, of_labels=weights_of_labels
    ),
    "vote": Aggregator(
        "A majority vote of the members.",
        vote,
        learn_vote,
        ranks=True,
        of_labels=vote_of_labels,
        reaching=vote_reaching,
    ),
    "weighted-vote": Aggregator(
        "A vote in which better members count more.",
        vote,
        learn_weighted_vote,
        ranks=True,
        of_labels=vote_of_labels,
        reaching=vote_reaching,
    ),
    "stack": Aggregator(
        "A small model that has learned how to mix the members.",
        stack,
        learn_stack,
        gives_probabilities=True,
        of_labels=stack_of_labels,
    ),
}
