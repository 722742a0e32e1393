"""A logistic model for each label over the members' log-odds. With one member it is Platt scaling."""

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Members, Params, blocks

SOFTNESS = 1e-4
"""Keeps the log-odds of 0 and 1 finite without tying small probabilities, as clipping would."""
SLOPE_PENALTY, INTERCEPT_PENALTY = 100.0, 1.0
POOLED_CELLS = 300_000


def are_probabilities(scores: Floats) -> bool:
    return bool(scores.min(initial=0) >= 0 and scores.max(initial=1) <= 1)


def sigmoid(x: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


def learn_scale(scores: Floats) -> Floats:
    """The centre and spread that `log_odds` needs. A spread of 0 marks probabilities."""
    if are_probabilities(scores):
        return np.zeros(2)
    return np.array([scores.mean(dtype=float), scores.std(dtype=float) / 2 or 1])


def log_odds(scores: Floats, scale: Floats) -> Floats:
    """Probabilities as log-odds; other scores brought to a similar range."""
    centre, spread = scale
    if spread:
        return (scores.astype(float) - centre) / spread
    p = np.clip(scores, 0, 1, dtype=float)
    return np.log((p + SOFTNESS) / (1 + SOFTNESS - p))


def learn_stack(members: Members, labels: Bools) -> Params:
    """Fits one model to all labels together, then lets each label depart from it as far as its data warrant."""
    count, width = labels.shape
    scales = np.array([learn_scale(member) for member in members])
    prior = log_odds((labels.sum(axis=0) + 0.5) / (count + 1), np.zeros(2))

    def design(rows: slice, columns: slice) -> Floats:
        odds = [log_odds(member[rows, columns].T, scale) for member, scale in zip(members, scales, strict=True)]
        return np.stack(np.broadcast_arrays(*odds, prior[columns, None], 1.0), axis=1)

    sample, everything = slice(None, None, max(1, labels.size // POOLED_CELLS)), slice(None)
    cells = np.concatenate(design(sample, everything), axis=1)[None]
    start = np.r_[np.full(len(members), 1 / len(members)), 0, 0]
    pooled = _ridge_logistic(cells, labels[sample].T.reshape(1, -1), start, np.ones(len(start)))[0]
    penalty = np.r_[np.full(len(members) + 1, SLOPE_PENALTY), INTERCEPT_PENALTY]
    fitted = np.concatenate(
        [
            _ridge_logistic(design(everything, columns), labels[:, columns].T, pooled, penalty)
            for columns in blocks(width, count * len(pooled), cells=1 << 19)
        ]
    ).T
    return {"scales": scales, "slopes": fitted[:-2], "intercepts": fitted[-2] * prior + fitted[-1]}


def stack(members: Members, params: Params) -> Floats:
    total = params["intercepts"]
    for member, scale, slope in zip(members, params["scales"], params["slopes"], strict=True):
        total = total + log_odds(member, scale) * slope
    return sigmoid(total)


def _ridge_logistic(x: Floats, y: Bools, centre: Floats, penalty: Floats) -> Floats:
    """Newton's method on a batch of problems, x (B, D, n) and y (B, n), each penalised towards `centre`."""

    def evaluate(weights: Floats) -> tuple[Floats, Floats]:
        z = (weights[:, None] @ x)[:, 0]
        loss = np.log1p(np.exp(-np.abs(z))) + np.maximum(z, 0) - y * z
        return z, loss.sum(axis=1) + (weights - centre) ** 2 @ penalty / 2

    weights = np.tile(centre, (len(x), 1))
    z, loss = evaluate(weights)
    for _ in range(30):
        p = sigmoid(z)
        gradient = (x @ (p - y)[..., None])[..., 0] + penalty * (weights - centre)
        hessian = (x * (p * (1 - p))[:, None]) @ x.transpose(0, 2, 1) + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        if (gradient * step).sum(axis=1).max() < 1e-2:
            break
        for _ in range(20):
            z, tried = evaluate(weights - step)
            if not (worse := tried > loss + 1e-6).any():
                break
            step[worse] /= 2
        weights, loss = weights - step, tried
    return weights
