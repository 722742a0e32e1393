"""Checks of imported scores against the true labels, once their rows are matched."""

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, blocks
from ecp.datasets.dataset import WARNING
from ecp.errors import DataError
from ecp.metrics.misalignment import LEVEL, beats_chance, independent_sample, swapped_columns
from ecp.wording import some


def check_members(
    members: dict[str, Floats], labels: Bools, names: list[str], units: Ints
) -> tuple[dict[str, Floats], list[str]]:
    """The members that are not the truth itself, and notes on those that are or that look misaligned."""
    truths = [name for name, scores in members.items() if _is_truth(scores, labels)]
    if len(truths) == len(members):
        raise DataError(f"{some(truths)} holds the true labels, not a model's scores. Give a file of scores.")
    notes = [f"{some(truths)} holds the true labels, so it is no member."] if truths else []
    members = {name: scores for name, scores in members.items() if name not in truths}
    return members, notes + _warnings(members, labels, names, units)


def _is_truth(scores: Floats, labels: Bools) -> bool:
    """Whether they equal the labels, but for those that a -1 marks as uncertain."""
    return all(((scores[rows] == labels[rows]) | (scores[rows] == -1)).all() for rows in blocks(*scores.shape))


def _warnings(members: dict[str, Floats], labels: Bools, names: list[str], units: Ints) -> list[str]:
    rows, columns = independent_sample(labels, units)
    cells = np.ix_(rows, columns)
    warnings = []
    if uninformative := [name for name, scores in members.items() if not beats_chance(scores[cells], labels[cells])]:
        warnings.append(
            f"{WARNING}the scores of {some(uninformative, 10)} are no better than chance on {len(rows):,} cases "
            f"(permutation test at {LEVEL:.0%}). Their rows or columns may be misaligned with the labels."
        )
    for name, scores in members.items():
        pairs = swapped_columns(scores[cells], labels[cells])
        for first, second in pairs[:3]:
            warnings.append(
                f"{WARNING}in {name!r}, the columns {names[columns[first]]!r} and {names[columns[second]]!r} each "
                f"fit the other's label better than their own (test at {LEVEL:.0%}). They may be swapped or misaligned."
            )
    return warnings
