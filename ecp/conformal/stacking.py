"""A logistic model for each label over the members' log-odds. With one member it is Platt scaling."""

from typing import Any

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Ints, Members, Params, each_block
from ecp.conformal.truth import Truth

SOFTNESS = 1e-4
"""Keeps the log-odds of 0 and 1 finite without tying small probabilities, as clipping would."""
SLOPE_PENALTY, INTERCEPT_PENALTY = 100.0, 1.0
MIX_PENALTY = 30.0
"""Draws several members towards equal weights: they are so alike that a few hundred rows cannot tell them apart."""
CELLS = 300_000
"""Larger tuning sets are sampled down to about this many cells."""


def are_probabilities(scores: Floats) -> bool:
    """Whether every score lies between 0 and 1."""

    def within(rows: slice) -> bool:
        return bool(scores[rows].min(initial=0) >= 0 and scores[rows].max(initial=1) <= 1)

    return all(each_block(within, len(scores), scores[:1].size, cells=1 << 18))


def sigmoid(x: Floats) -> Floats:
    """The logistic function."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


def learn_scale(scores: Floats) -> Floats:
    """The centre and spread that `log_odds` needs. A spread of 0 marks probabilities."""
    if are_probabilities(scores):
        return np.zeros(2)
    return np.array([scores.mean(dtype=float), scores.std(dtype=float) / 2 or 1])


def log_odds(scores: Floats, scale: Floats) -> Floats:
    """Probabilities as log-odds; other scores brought to a similar range."""
    centre, spread = scale.tolist()
    if spread:
        return (scores - centre) / spread
    odds = np.clip(scores, 0, 1)
    rest = 1 + SOFTNESS - odds
    odds += SOFTNESS
    odds /= rest
    return np.log(odds, out=odds)


def learn_stack(members: Members, labels: Bools) -> Params:
    """Fits one model to all labels together, then lets each label depart from it as far as its data warrant."""
    (count, width), size = labels.shape, len(members)
    scales = np.array([learn_scale(member) for member in members])
    examples = Truth(labels).examples
    prior = log_odds((examples + 0.5) / (count + 1), np.zeros(2))
    rows, columns, weights = _sample(members, scales, labels, examples)
    odds = [log_odds(member[rows, columns].astype(float), scale) for member, scale in zip(members, scales, strict=True)]
    x, y = np.array([*odds, prior[columns], np.ones(len(rows))]), labels[rows, columns]
    start = np.r_[np.full(size, 1 / size), 0, 0]
    penalty = np.r_[np.full(size, MIX_PENALTY if size > 1 else 1), 1, 1]
    pooled = ridge_logistic(x, y, weights, np.array([len(y)]), start, penalty)[:, 0]
    penalty = np.r_[np.full(size + 1, SLOPE_PENALTY), INTERCEPT_PENALTY]
    fitted = ridge_logistic(x, y, weights, np.bincount(columns, minlength=width), pooled, penalty)
    return {"scales": scales, "slopes": fitted[:-2], "intercepts": fitted[-2] * prior + fitted[-1]}


def stack(members: Members, params: Params) -> Floats:
    """The probabilities that a model from `learn_stack` gives, (n, L)."""
    kind = np.result_type(*members)
    total = np.tile(params["intercepts"].astype(kind), (len(members[0]), 1))
    for member, scale, slope in zip(members, params["scales"], params["slopes"].astype(kind), strict=True):
        odds = log_odds(member, scale)
        total += np.multiply(odds, slope, out=odds)
    return sigmoid(total)


def stack_of_labels(params: Params, labels: Ints) -> Params:
    """The model from `learn_stack` for some of its labels."""
    return params | {"slopes": params["slopes"][:, labels], "intercepts": params["intercepts"][labels]}


def _sample(members: Members, scales: Floats, labels: Bools, examples: Ints) -> tuple[Ints, Ints, Floats]:
    """Cells in order of their label, with weights that undo the sampling.

    Most cells are negatives that every member scores low, and tell little. So a negative's chance rises with its score.
    """
    count, width = labels.shape
    if labels.size <= CELLS:
        return np.tile(np.arange(count), width), np.arange(width).repeat(count), np.ones(labels.size)

    def interest(at: Any) -> Floats:
        scores = (sigmoid(log_odds(m[at], s) - 4) if s[1] else m[at] for m, s in zip(members, scales, strict=True))
        return sum(scores, labels[at] * np.float32(len(members)))

    usual = interest(slice(None, None, max(1, count // 1000))).mean(axis=0) + np.float32(1e-6)
    shares = np.sqrt(examples + 1)
    reach = (np.maximum(CELLS * shares / shares.sum(), 50) / count / (1.25 * usual)).astype(np.float32)
    golden_steps = np.arange(count) * (5**0.5 - 1) / 2 % 1  # evenly spread, and 0 for the first row
    draws = golden_steps.astype(np.float32)[:, None]

    def sampled(rows: slice) -> tuple[Ints, Floats]:
        chances = (interest(rows) + usual / 4) * reach
        cells = np.flatnonzero(chances > draws[rows])
        return cells + rows.start * width, 1 / np.minimum(chances.ravel()[cells], 1)

    cells, weights = map(np.concatenate, zip(*each_block(sampled, count, width, cells=1 << 17), strict=True))
    order = np.argsort((cells % width).astype(np.min_scalar_type(width)), kind="stable")
    return cells[order] // width, cells[order] % width, weights[order].astype(float)


def ridge_logistic(x: Floats, y: Bools, weights: Floats, sizes: Ints, centre: Floats, penalty: Floats) -> Floats:
    """Newton's method on consecutive problems of these sizes, x (D, n) and y (n,), each penalised towards `centre`."""
    starts = sizes.cumsum() - sizes
    parts = [slice(start, start + size) for start, size in zip(starts.tolist(), sizes.tolist(), strict=True)]

    def evaluate(slopes: Floats) -> tuple[Floats, Floats]:
        z = np.concatenate([slope @ x[:, part] for slope, part in zip(slopes, parts, strict=True)])
        loss = weights * (np.log1p(np.exp(-np.abs(z))) + np.maximum(z, 0) - y * z)
        return z, np.add.reduceat(loss, starts) + (slopes - centre) ** 2 @ penalty / 2

    slopes = np.tile(centre, (len(sizes), 1))
    z, loss = evaluate(slopes)
    for _ in range(30):
        p = sigmoid(z)
        terms = np.vstack([x * (weights * p * (1 - p)), weights * (p - y)])
        sums = np.array([terms[:, part] @ x[:, part].T for part in parts])
        gradient = sums[:, -1] + penalty * (slopes - centre)
        step = np.linalg.solve(sums[:, :-1] + np.diag(penalty), gradient[..., None])[..., 0]
        if (gradient * step).sum(axis=1).max() < 1e-2:
            break
        for _ in range(20):
            z, tried = evaluate(slopes - step)
            if not (worse := tried > loss + 1e-6).any():
                break
            step[worse] /= 2
        slopes, loss = slopes - step, tried
    return slopes.T
