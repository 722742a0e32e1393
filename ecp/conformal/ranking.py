"""How well scores rank each label's positives above its negatives."""

import numpy as np

from ecp.conformal.arrays import Bools, Floats, blocks, transposed


def ranking_quality(scores: Floats, labels: Bools) -> tuple[Floats, Floats]:
    """Each label's AUROC and average precision. NaN where the rows do not define one."""
    auroc, precision = np.full((2, scores.shape[1]), np.nan)
    for block in blocks(scores.shape[1], len(scores)):
        columns, truths = transposed(scores[:, block]), transposed(labels[:, block])
        for label, (column, true) in enumerate(zip(columns, truths, strict=True), block.start):
            hits, others = np.sort(column[true]), np.sort(column[~true])
            if not len(hits):
                continue
            below = others.searchsorted(hits)
            found = len(hits) - hits.searchsorted(hits)
            precision[label] = np.mean(found / (found + len(others) - below))
            if len(others):
                auroc[label] = np.mean(below + others.searchsorted(hits, "right")) / (2 * len(others))
    return auroc, precision
