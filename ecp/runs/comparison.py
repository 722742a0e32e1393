"""Methods side by side on the same test cases."""

from dataclasses import asdict
from typing import Any

from ecp.metrics.rates import Z
from ecp.runs.evaluation import Evaluation
from ecp.runs.methods import method_name
from ecp.runs.published import METRICS
from ecp.runs.text import percent


def outcome(evaluation: Evaluation, alpha: float) -> str:
    verdict = evaluation.verdict(alpha)
    if not verdict.promised:
        return "No promise" if verdict.kept else "No promise, and falls short"
    weaker = "" if verdict.promised >= 1 - alpha - 1e-9 else f" of only {percent(verdict.promised)}"
    return f"Keeps its promise{weaker}" if verdict.kept else "Falls short"


def compared(evaluation: Evaluation, reference: Evaluation, alpha: float) -> dict[str, Any]:
    """A method's metrics, and its set size minus the reference's, case by case, with a 95% interval."""
    tally = evaluation.tally(alpha)
    differences = tally.sizes - reference.tally(alpha).sizes
    difference, margin = tally.mean(differences), Z * tally.error(differences)
    facts = {"method": method_name(evaluation.run, evaluation.settings), "outcome": outcome(evaluation, alpha)}
    full = (evaluation.promised(alpha) or 0) >= 1 - alpha - 1e-9
    return (
        facts
        | {m: tally.metrics[m] for m in METRICS}
        | {"difference": difference, "low": difference - margin, "high": difference + margin, "full": full}
    )


def side_by_side(pinned: list[tuple[Evaluation, float]]) -> list[dict[str, str]]:
    """Each configuration's results, under only those settings in which they differ."""
    settings = [
        {"run": evaluation.run.name, "α": alpha}
        | asdict(evaluation.settings)
        | {
            "models": ", ".join(evaluation.run.titles[m] for m in evaluation.settings.models),
            "critical": ", ".join(f"{label} {own or ''}".strip() for label, own in evaluation.settings.critical)
            or "none",
        }
        for evaluation, alpha in pinned
    ]
    differing = [name for name in settings[0] if len({one[name] for one in settings}) > 1]
    return [
        {name.capitalize() if name != "α" else name: str(one[name]) for name in differing}
        | {"Verdict": outcome(evaluation, alpha)}
        | {metric: f"{evaluation.tally(alpha).metrics[metric]:.3f}" for metric in METRICS}
        for one, (evaluation, alpha) in zip(settings, pinned, strict=True)
    ]
