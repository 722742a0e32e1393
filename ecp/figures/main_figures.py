"""The dashboard's main figures, each drawn from an evaluation in one call."""

from collections.abc import Sequence

import plotly.graph_objects as go

from ecp.evaluation.evaluation import Evaluation, TunedEnsemble
from ecp.evaluation.label_tables import label_table
from ecp.evaluation.methods import Curve, Tradeoff, methods_to_compare
from ecp.evaluation.reliability import bin_rates, reliability_of
from ecp.evaluation.verdicts import expected_bands
from ecp.figures import coverage
from ecp.figures.reliability import reliability_chart
from ecp.figures.tradeoffs import front_chart
from ecp.metrics.sets import COVERAGES

SHOWN_ALPHAS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
MOST_LABEL_ROWS = 30
NO_PROBABILITIES = "These scores have no reliability diagram: some lie outside 0 to 1, as logits and margins do."


def compared_curves(evaluation: Evaluation) -> list[Curve]:
    """Measures every method of the run at the evaluation's alphas. The evaluation's own comes first."""
    _, *others = methods_to_compare(evaluation.run, evaluation.settings)
    evaluations = (TunedEnsemble(evaluation.run, settings).evaluate(evaluation.alphas) for settings in others)
    return [Curve.of(evaluation), *map(Curve.of, evaluations)]


def tradeoffs(curves: Sequence[Curve], metric: str, alpha: float) -> go.Figure:
    """Draws a metric against set size, with the Pareto front. A coverage is drawn at several alphas."""
    shown = [level for level in SHOWN_ALPHAS if level in curves[0].alphas] if metric in COVERAGES else []
    return front_chart(curves, Tradeoff.of(curves, metric, [alpha, *shown]), alpha)


def label_coverage(evaluation: Evaluation, alpha: float, most: int = MOST_LABEL_ROWS) -> go.Figure:
    """Draws each tested label's coverage against the target. Of more than `most` labels, it draws the least covered."""
    table = label_table(evaluation, alpha)
    tested = table[table.test_examples > 0]
    figure = coverage.label_intervals(tested.head(most).sort_values("coverage"), evaluation.target(alpha))
    if len(tested) > most:
        figure.update_yaxes(title=f"The {most:,} least covered of {len(tested):,} labels")
    return figure


def alpha_sensitivity(evaluation: Evaluation, alpha: float) -> go.Figure:
    """Draws the achieved against the target coverage, with the band that chance allows."""
    bands = expected_bands(evaluation)
    return coverage.coverage_over_alpha(Curve.of(evaluation), evaluation.metric, bands, alpha)


def set_sizes(evaluation: Evaluation, alpha: float) -> go.Figure:
    """Draws the set size against the target coverage."""
    return coverage.metrics_over_alpha(Curve.of(evaluation), ["set_size"], "Labels in an average set", alpha)


def reliability(evaluation: Evaluation, label: int | None = None) -> go.Figure | None:
    """Draws the reliability diagram of one label's column, or of all. None if the scores are no probabilities."""
    ensemble = reliability_of(evaluation, label)
    if ensemble is None:
        return None
    run = evaluation.run
    places = run.pick(evaluation.settings)
    members = {run.title(place): found for place in places if (found := reliability_of(evaluation, label, place))}
    return reliability_chart(ensemble, bin_rates(evaluation, label), members)
