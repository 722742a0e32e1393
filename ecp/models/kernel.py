"""Kernel ridge regression on landmarks, with Platt scaling. A landmark averages three rows, so no row is kept."""

import numpy as np

from ecp.conformal.arrays import Bools, Floats, Params, blocks, nest, unnest
from ecp.conformal.stacking import learn_stack, stack

LANDMARKS, NEIGHBOURS, SAMPLE = 1200, 3, 8000
PENALTIES = (0.03, 0.1, 0.3, 1, 3)


def fit(name: str, x: Floats, y: Bools, seed: int) -> Params:
    """Leave-one-out errors, which ridge regression gives in closed form, choose the penalty and the scaling."""
    sample = np.random.default_rng(seed).permutation(len(x))[:SAMPLE]
    distances = _distances(x[sample[: np.clip(len(x) // 2, 1, LANDMARKS)]], x[sample])
    nearest = np.argpartition(distances, min(NEIGHBOURS, len(x)) - 1, axis=1)[:, :NEIGHBOURS]
    shape: Params = {
        "landmarks": x[sample[nearest]].mean(axis=1).astype(np.float16),
        "width": np.array([distances.mean() / 2 or 1], np.float32),
    }
    values, vectors = np.linalg.eigh(_kernel(shape["landmarks"].astype(np.float32), shape))
    keep = values > 1e-5 * values[-1]
    whiten, prior = vectors[:, keep] / np.sqrt(values[keep]), y.mean(axis=0, dtype=np.float32)
    gram, moments = np.zeros((keep.sum(), keep.sum())), np.zeros((keep.sum(), y.shape[1]))
    for rows in blocks(len(x), LANDMARKS, cells=1 << 23):
        z = _kernel(x[rows], shape) @ whiten
        gram += z.T @ z
        moments += z.T @ (y[rows] - prior)
    values, vectors = np.linalg.eigh(gram.astype(np.float32))
    axes, moments = whiten @ vectors, vectors.T @ moments.astype(np.float32)
    z, target = _kernel(x[sample], shape) @ axes, y[sample] - prior

    def left_out(penalty: float) -> Floats:
        shrink = 1 / (np.maximum(values, 0) + penalty)
        return target - (target - z @ (shrink[:, None] * moments)) / (1 - np.square(z) @ shrink)[:, None]

    penalty = min(PENALTIES, key=lambda candidate: np.square(target - left_out(candidate)).mean())
    scores = left_out(penalty)
    spread = scores.std(axis=0) + 1e-4
    slopes = axes @ (moments / (np.maximum(values, 0) + penalty)[:, None]) / spread
    return shape | {"slopes": slopes.astype(np.float32)} | nest("platt", learn_stack([scores / spread], y[sample]))


def score(name: str, weights: Params, x: Floats) -> Floats:
    return stack([_kernel(x, weights) @ weights["slopes"]], unnest("platt", weights))


def _distances(a: Floats, b: Floats) -> Floats:
    return np.sqrt(np.maximum(np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b) - 2 * a @ b.T, 0))


def _kernel(x: Floats, shape: Params) -> Floats:
    return np.exp(_distances(x, shape["landmarks"].astype(np.float32)) / -shape["width"])
