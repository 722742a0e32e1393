"""How well scores rank each label's positives above its negatives."""

import numpy as np

from ecp.conformal.arrays import Bools, Floats, each_block, transposed


def ranking_quality(scores: Floats, labels: Bools) -> tuple[Floats, Floats]:
    """Each label's AUROC and average precision. NaN where the rows do not define one."""
    parts = each_block(lambda at: _quality(scores[:, at], labels[:, at]), scores.shape[1], len(scores), cells=1 << 19)
    auroc, precision = np.hstack(parts)
    return auroc, precision


def _quality(scores: Floats, labels: Bools) -> Floats:
    (height, width), columns, truths = scores.shape, transposed(scores), transposed(labels)
    examples, hits = truths.sum(axis=1), columns[truths]
    columns.sort(axis=1)
    # For each positive, the rows and the positives that score below it, and the rows that do not score above it.
    rows_below, hits_below, rows_up_to = np.empty((3, len(hits)))
    for column, end, count in zip(columns, examples.cumsum().tolist(), examples.tolist(), strict=True):
        if count:
            mine = np.sort(hits[at := slice(end - count, end)])
            rows_below[at], hits_below[at] = column.searchsorted(mine), mine.searchsorted(mine)
            rows_up_to[at] = column.searchsorted(mine, "right")
    label = np.arange(width).repeat(examples)
    wins = np.bincount(label, rows_below + rows_up_to, width) / 2 - examples**2 / 2
    precisions = np.bincount(label, (examples[label] - hits_below) / (height - rows_below), width)
    with np.errstate(invalid="ignore"):
        return np.array([wins / (examples * (height - examples)), precisions / examples])
