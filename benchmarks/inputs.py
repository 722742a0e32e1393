"""The multi-input methods at the poster's scale, beside the time just to rank the inputs."""

from functools import partial

import numpy as np

from benchmarks.timing import peak, seconds, show
from ecp import multi_input_sets
from ecp.conformal.multi_input import METHODS
from ecp.conformal.rank_laws import score_threshold

CLASSES, CALIBRATION, CASES, INPUTS = 688, 30_000, 3_000, 10


def main():
    random, shares = np.random.default_rng(0), 1 / np.arange(20, CLASSES + 20)

    def draw(*shape):
        classes = random.choice(CLASSES, shape[0], p=shares / shares.sum())
        signal = (classes[:, None] == np.arange(CLASSES)).reshape(shape[0], *[1] * (len(shape) - 1), CLASSES)
        odds = np.exp(random.standard_normal((*shape, CLASSES), np.float32) + np.float32(3) * signal)
        return odds / odds.sum(axis=-1, keepdims=True), classes

    (scores, classes), (inputs, _) = draw(CALIBRATION), draw(CASES, INPUTS)

    def cold(method):
        score_threshold.cache_clear()
        return multi_input_sets(scores, classes, inputs, method=method)

    ranking = seconds(lambda: [np.sort(scores[classes == c, c]).searchsorted(inputs[..., c]) for c in range(CLASSES)])
    for method in METHODS:
        show(method, seconds(partial(cold, method), 3), peak(partial(cold, method)), searchsorted=ranking)


if __name__ == "__main__":
    main()
