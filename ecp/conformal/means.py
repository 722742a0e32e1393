"""The plain and the weighted mean of members' scores."""

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, Members, Params
from ecp.conformal.ranking import ranking_quality


def mean(members: Members, _: Params | None = None) -> Floats:
    """The members' average, without a stacked copy of them."""
    if len(members) == 1:
        return members[0]
    total = np.add(members[0], members[1], dtype=np.result_type(*members))
    for member in members[2:]:
        total += member
    total /= len(members)
    return total


def weighted_mean(members: Members, params: Params) -> Floats:
    """The members' average under the weights of `learn_weights`."""
    total = np.zeros(members[0].shape, np.result_type(*members))
    for member, weight in zip(members, params["weights"], strict=True):
        total += member * weight
    return total


def learn_weights(members: Members, labels: Bools) -> Params:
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


def weights_of_labels(params: Params, labels: Ints) -> Params:
    """Narrows weights that differ by label, if there are any."""
    if "weights" not in params or params["weights"].ndim == 1:
        return params
    return params | {"weights": params["weights"][:, labels]}
