"""Settings that the product proposes. They are found on tuning rows, never on calibration or test rows."""

from collections.abc import Sequence

import numpy as np

from ecp.conformal.splits import random_parts
from ecp.metrics.sets import alpha_levels
from ecp.runs.evaluation import tuned_model
from ecp.runs.run import Run
from ecp.runs.settings import Settings


def tuning_sizes(run: Run, settings: Settings, alphas: Sequence[float]) -> list[float]:
    """The mean set size to expect at each alpha.

    Only as many tuning rows calibrate as the run has calibration rows, since fewer examples mean larger sets.
    """
    model, truth = tuned_model(run, settings), run.truth.take(run.tuning)
    combined = model.combine(run.scores_of(settings, run.tuning))
    parts = random_parts(truth.units, [1] * max(1, round(run.counts[0] / run.counts[1])), 0)
    sizes = []
    for part in np.unique(parts)[:3]:
        model.calibrate_combined(combined[..., parts == part, :], truth.take(parts == part))
        sample = combined[..., :: max(1, truth.labels.size // 500_000), :]
        levels = alpha_levels(model.p_combined(sample), alphas)
        sizes.append(np.bincount(levels.ravel(), minlength=len(alphas) + 1)[:0:-1].cumsum()[::-1] / len(levels))
    return np.mean(sizes, axis=0).tolist()


def best_single(run: Run, settings: Settings) -> Settings:
    """The one model with the smallest sets under the same guarantee, at the usual alphas."""
    return min(map(settings.single, run.titles), key=lambda one: sum(tuning_sizes(run, one, (0.05, 0.1, 0.15, 0.2))))
