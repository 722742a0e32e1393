"""The methods that the trade-off charts compare, and their curves over alpha."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import Bools, Floats, Ints
from ecp.evaluation.aggregator_choice import aggregator_title, thesis_forms, with_aggregator
from ecp.evaluation.calibrated_split import is_full_promise
from ecp.evaluation.evaluation import Evaluation
from ecp.metrics.sets import coverages_beside
from ecp.store import records
from ecp.store.records import Json
from ecp.store.run import Run
from ecp.store.settings import Settings
from ecp.wording import percent

SINGLE, ENSEMBLE, THESIS = "Single model", "Ensemble", "Thesis's form"


@dataclass(frozen=True)
class Curve:
    """A method's metrics at each alpha."""

    name: str
    family: str
    settings: Settings
    alphas: list[float]
    targets: list[float]
    """The coverage that it aims at, for each alpha."""
    promised: list[float | None]
    """The coverage that really holds, or None."""
    values: dict[str, Floats]

    @classmethod
    def of(cls, evaluation: Evaluation, further: Sequence[str] = ()) -> "Curve":
        """Measures coverages, set size, macro-F1 and any `further` metrics at each of an evaluation's alphas."""
        settings = evaluation.settings
        metrics = [*coverages_beside(evaluation.metric), "set_size", "macro_f1", *further]
        return cls(
            method_name(evaluation.run, settings),
            _family(evaluation),
            settings,
            evaluation.alphas,
            [evaluation.promise.target(alpha) for alpha in evaluation.alphas],
            [evaluation.promised(alpha) for alpha in evaluation.alphas],
            {name: evaluation.curve.metric(name) for name in metrics},
        )

    def to_json(self) -> Json:
        """Returns it as plain values."""
        return records.to_json(self) | {"values": {name: values.tolist() for name, values in self.values.items()}}

    @classmethod
    def from_json(cls, stored: Json) -> "Curve":
        """Rebuilds it from what `to_json` gave."""
        values = {name: np.array(values) for name, values in stored["values"].items()}
        return records.from_json(cls, stored | {"values": values})

    def at(self, alpha: float, metric: str) -> float:
        """Returns a metric at one of the alphas."""
        return float(self.values[metric][self.alphas.index(alpha)])

    def promise_at(self, alpha: float) -> float | None:
        """Returns the coverage that really holds, or None."""
        return self.promised[self.alphas.index(alpha)]

    def target_at(self, alpha: float) -> float:
        """Returns the coverage that it aims at."""
        return self.targets[self.alphas.index(alpha)]

    def has_full_guarantee(self, alpha: float) -> bool:
        """Says whether it promises all that it aims at."""
        return is_full_promise(self.promise_at(alpha), self.target_at(alpha))

    @property
    def has_weaker_bound(self) -> bool:
        """Whether it promises something, but less than it aims at."""
        return self.promised[0] is not None and not all(map(self.has_full_guarantee, self.alphas))

    def alpha_nearest(self, wanted: float) -> float:
        """Finds the alpha of the curve that is nearest to any number."""
        return min(self.alphas, key=lambda alpha: abs(alpha - wanted))

    def alpha_reaching(self, metric: str, coverage: float) -> float | None:
        """The loosest alpha whose sets achieve `coverage`. It is picked from test results, so it is exploratory."""
        return max((alpha for alpha in self.alphas if self.at(alpha, metric) >= coverage - 1e-9), default=None)

    def alpha_within(self, size: float) -> float | None:
        """Returns the strictest alpha whose sets average at most `size` labels. It too is picked from test results."""
        return min((alpha for alpha in self.alphas if self.at(alpha, "set_size") <= size), default=None)


def shortest_guaranteed(curves: list[Curve], alpha: float) -> Curve:
    """Of the methods that promise 1 - alpha, the one with the shortest test sets at that alpha."""
    guaranteed = [curve for curve in curves if curve.has_full_guarantee(alpha)]
    return min(guaranteed, key=lambda curve: curve.at(alpha, "set_size"))


def method_name(run: Run, settings: Settings) -> str:
    """Names an ensemble by its members and its aggregator."""
    members = run.pick(settings)
    models = {run.members[place].model for place in members}
    if len(members) == 1:
        who = run.title(members[0])
    elif len(models) == 1:
        who = f"{len(members)} × {run.titles[models.pop()]}"
    else:
        who = f"{len(members)} members" + (f" of {len(models)} models" if len(models) < len(members) else "")
    how = aggregator_title(settings)
    return who if len(members) == 1 and how == "mean" else f"{who}, {how}"


def methods_to_compare(run: Run, settings: Settings) -> list[Settings]:
    """Returns the settings themselves, each single model, each model's own ensemble, and every way to combine."""
    base = with_aggregator(settings, "mean")
    team = base if base.size > 1 else replace(base, models=tuple(run.titles), size=min(len(run.titles), 10))
    singles = [base.single(model) for model in run.titles]
    copies = [replace(single, size=min(len(run.available(single.models)), 5)) for single in singles]
    teams = [with_aggregator(team, name) for name in AGGREGATORS] if team.size > 1 else []
    thesis = thesis_forms(team) if team.size > 1 else []
    candidates = [settings, *singles, *teams, *copies, *thesis]
    by_name = {method_name(run, method): method for method in reversed(candidates)}  # the first of a name stays

    def rank(method: Settings) -> tuple[bool, ...]:
        return method != settings, method in thesis, method.size > 1, method.aggregator != "mean"

    return sorted(by_name.values(), key=rank)


@dataclass(frozen=True)
class Tradeoff:
    """A metric against set size, for some curves at some alphas."""

    metric: str
    points: list[tuple[int, float]]
    """Each point's curve, by its place, and its alpha."""
    sizes: Floats
    values: Floats
    front: Ints
    """The points on the Pareto front, from the shortest sets to the longest."""

    @classmethod
    def of(cls, curves: Sequence[Curve], metric: str, alphas: Iterable[float]) -> "Tradeoff":
        """Reads every curve at every alpha."""
        points = list(product(range(len(curves)), sorted(set(alphas))))
        sizes = np.array([curves[place].at(alpha, "set_size") for place, alpha in points])
        values = np.array([curves[place].at(alpha, metric) for place, alpha in points])
        front = np.flatnonzero(pareto_front(sizes, values))
        return cls(metric, points, sizes, values, front[np.argsort(sizes[front])])


def pareto_front(costs: Floats, gains: Floats) -> Bools:
    """Returns the points that no other beats on both a lower cost and a higher gain."""
    order = np.lexsort((-gains, costs))
    front = np.empty(len(costs), bool)
    best_so_far = np.fmax.accumulate(gains[order])
    front[order] = gains[order] > np.r_[-np.inf, best_so_far[:-1]]
    return front


def _family(evaluation: Evaluation) -> str:
    if not evaluation.model.calibrates_last:
        return THESIS
    return SINGLE if evaluation.settings.size == 1 else ENSEMBLE


def tradeoff_table(
    curves: Sequence[Curve], metric: str, alpha: float, reaching: Sequence[float | None]
) -> pd.DataFrame:
    """Tabulates each method at `alpha`, and at its own alpha in `reaching`."""
    rows = []
    for curve, own in zip(curves, reaching, strict=True):
        promised = curve.promise_at(alpha)
        rows.append(
            {
                "Method": curve.name,
                "Promises": percent(promised) if promised else "nothing",
                **{name: curve.at(alpha, name) for name in (*coverages_beside(metric), "set_size", "macro_f1")},
                "α that reaches the coverage": own,
                "Set size at that α": None if own is None else curve.at(own, "set_size"),
            }
        )
    return pd.DataFrame(rows)
