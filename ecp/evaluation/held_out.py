"""What tuning rows teach an ensemble, and its calibration on any of the held-out rows."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import Bools, Floats, Ints, Params
from ecp.conformal.combined_on_demand import combined_for_calibration, combined_for_sets
from ecp.conformal.ensemble import ConformalEnsemble, guarantee_combining_alike
from ecp.conformal.method import SetMethod
from ecp.conformal.rule_in import RuleIn
from ecp.conformal.strata import Strata
from ecp.conformal.taken_rows import taken_rows
from ecp.conformal.triage import Triage
from ecp.conformal.truth import Truth
from ecp.evaluation.aggregator_choice import build_method
from ecp.store.run import Run
from ecp.store.settings import Settings

Decider = TypeVar("Decider", RuleIn, Triage)


def combining_part(settings: Settings) -> Settings:
    """Returns the settings without those that leave the combined scores as they are."""
    guarantee = settings.guarantee
    if settings.aggregator in AGGREGATORS:
        guarantee = guarantee_combining_alike(settings.aggregator, guarantee)
    return Settings(
        settings.models, settings.size, settings.aggregator, guarantee, plain=settings.plain, skip=settings.skip
    )


class CombinedScores:
    """The slow part of an evaluation, which all settings with the same `combining_part` can share."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self._run, self._settings = run, combining_part(settings)
        untuned = build_method(self._settings, run.vocabulary.ids)
        self._model = untuned.tune_members(run.scores_of(settings, run.tuning), run.tuning_truth)
        self._of_own_split: dict[int, Floats] = {}
        self._learned: dict[Hashable, Params] = {}
        self._case_scores: Floats | None = None

    @cached_property
    def held_out(self) -> Floats:
        """The combined scores of all held-out rows."""
        return self._model.combine(self._run.scores_of(self._settings, self._run.held_out))

    def of(self, places: Ints | slice) -> Floats:
        """Returns what reads like the combined scores of some held-out rows.

        The two parts of the run's own split are combined apart, and only as far as they are read.
        """
        own_split = self._run.split()
        if not isinstance(places, slice) or places not in own_split:
            return taken_rows(self.held_out, places)
        if (part := own_split.index(places)) not in self._of_own_split:
            members = [member[places] for member in self._run.scores_of(self._settings, self._run.held_out)]
            if part:
                self._of_own_split[part] = combined_for_sets(self._model, members)
            else:
                self._of_own_split[part] = combined_for_calibration(self._model, members, self._run.held_truth(places))
        return self._of_own_split[part]

    def tuned_method(self, untuned: SetMethod) -> SetMethod:
        """Gives a method what was learned here. The thesis's forms have no other settings, and so are shared whole."""
        if not (isinstance(untuned, ConformalEnsemble) and isinstance(self._model, ConformalEnsemble)):
            return self._model
        state = self._model.state
        if untuned.guarantee == self._model.guarantee:
            return untuned.restored(state)
        if untuned.guarantee not in self._learned:
            members = self._run.scores_of(self._settings, self._run.tuning)
            self._learned[untuned.guarantee] = untuned.learn_guarantee(state, members, self._run.tuning_truth)
        return untuned.restored(state | self._learned[untuned.guarantee])

    def tuned_decider(self, untuned: Decider, kind: Hashable) -> Decider:
        """Tunes on the tuning rows' combined scores, once for each `kind`: what is learned is the same at any rate."""
        if kind not in self._learned:
            tuning = self._model.combine(self._run.scores_of(self._settings, self._run.tuning))
            self._learned[kind] = untuned.tune_members([tuning], self._run.tuning_truth).state
        return untuned.restored(self._learned[kind])

    def case_scores(self, tuned: Triage) -> Floats:
        """Returns triage's score for each held-out case, as one column. It too is the same at any rate."""
        if self._case_scores is None:
            parts = (tuned.case_scores(np.asarray(self.of(places))) for places in self._run.split())
            self._case_scores = np.concatenate(list(parts))[:, None]
        return self._case_scores


class ScoredTriage(Triage):
    """A tuned triage that takes `CombinedScores.case_scores` in the place of combined scores."""

    def __init__(self, tuned: Triage) -> None:
        super().__init__(tuned.alpha, tuned.confidence, ignored=tuned.ignored, seed=tuned.seed)
        self.restored(tuned.state)

    def case_scores(self, combined: Floats) -> Floats:
        return combined[:, 0]


@dataclass(frozen=True)
class Calibration:
    """A calibrated method with its ruling in, if any. Its sets include their ruled-in labels."""

    model: SetMethod
    rule_in: RuleIn | None

    def ruled_in(self, combined: Floats, strata: Strata | None) -> Bools | None:
        """Says whether each label is ruled in, (n, L). None where that was not asked for."""
        return decided(self.rule_in, combined, strata)

    def levels(self, combined: Floats, alphas: Sequence[float], strata: Strata | None) -> Ints:
        """For each cell, how many of the ascending alphas keep it, (n, L)."""
        levels = self.model.levels(combined, alphas, strata)
        if (ruled_in := self.ruled_in(combined, strata)) is not None:
            np.maximum(levels, ruled_in.view(np.uint8) * levels.dtype.type(len(alphas)), out=levels)
        return levels

    def sets(self, combined: Floats, alpha: float, strata: Strata | None) -> Bools:
        """Says whether each label is in each case's set, (n, L)."""
        sets = self.model.sets_combined(combined, alpha, strata)
        if (ruled_in := self.ruled_in(combined, strata)) is not None:
            sets |= ruled_in
        return sets


class HeldOutScores:
    """A method that has learned from a run's tuning rows, with its combined scores for the held-out rows.

    Args:
        run: the run.
        settings: the ensemble and its promises.
        shared: the work of other settings with the same `combining_part`, which is then not done again.
    """

    def __init__(self, run: Run, settings: Settings, shared: CombinedScores | None = None) -> None:
        self.run, self.settings = run, settings
        untuned = build_method(settings, run.vocabulary.ids)
        rule_in, triage = settings.rule_in(), settings.triage(run.vocabulary)
        self.strata = run.strata(settings.within)
        """Of all the run's rows."""
        self.shared = shared or CombinedScores(run, settings)
        self.model = self.shared.tuned_method(untuned)
        self.rule_in = rule_in and self.shared.tuned_decider(rule_in, (RuleIn, rule_in.precision is None))
        self.triage = triage and self.shared.tuned_decider(triage, Triage)

    def truth(self, rows: Ints | slice) -> Truth:
        """Returns the truth of some held-out rows, with their strata."""
        truth = self.run.held_truth(rows)
        return Truth(truth.labels, truth.groups, self._held_strata.take(rows)) if self._held_strata else truth

    def calibrated(self, combined: Floats, truth: Truth) -> Calibration:
        """Calibrates copies of the method and its ruling in on any rows."""
        rule_in = self.rule_in and calibrated_decider(self.rule_in, combined, truth)
        return Calibration(copy(self.model).calibrate_combined(combined, truth), rule_in)

    @cached_property
    def _held_strata(self) -> Strata | None:
        return self.strata and self.strata.take(self.run.held_out)


def calibrated_decider(tuned: Decider, combined: Floats, truth: Truth) -> Decider:
    """Calibrates a copy of a model whose one member is the ensemble's combined score."""
    return copy(tuned).calibrate_combined(tuned.combine([combined]), truth)


def decided(model: RuleIn | Triage | None, combined: Floats, strata: Strata | None) -> Bools | None:
    """Returns such a model's decisions, or None where there is no model."""
    return None if model is None else model.predict_combined(model.combine([combined]), strata)
