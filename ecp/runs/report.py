"""The figures that `ecp evaluate` gives."""

import math
from dataclasses import asdict
from typing import Any

from ecp.runs.evaluation import Tuned, average
from ecp.runs.run import Run
from ecp.runs.settings import Settings


def evaluate_run(
    run: Run, settings: Settings | None = None, alpha: float = 0.1, resplits: int | None = None
) -> dict[str, Any]:
    """The metrics on the run's test rows, or their means over fresh calibration/test splits."""
    tuned = Tuned(run, settings or run.default)
    evaluation = tuned.evaluate([alpha])
    verdict = evaluation.verdict(alpha)
    report = {
        "run": run.name,
        "alpha": alpha,
        **asdict(tuned.settings),
        "members": [run.title(place) for place in run.pick(tuned.settings)],
        "promised": verdict.promised,
        "promised_metric": verdict.metric,
        "calibration_rows": run.counts[1],
        "test_rows": run.counts[2],
        "resplits": resplits,
    }
    if resplits is None:
        return report | evaluation.metrics(alpha) | {"interval": verdict.achieved.interval, "kept": verdict.kept}
    # Metrics of the scores alone are slow and hardly vary, so a large run measures them on its first splits only.
    thorough = max(1, 5_000_000 // (run.counts[2] * run.labels.shape[1]))
    results = [split.metrics(alpha, n < thorough) for n, split in enumerate(tuned.resplits(alpha, resplits))]
    found = average(results)
    errors = {name: spread / math.sqrt(sum(name in one for one in results)) for name, (_, spread) in found.items()}
    return report | {name: mean for name, (mean, _) in found.items()} | {"standard_errors": errors}
