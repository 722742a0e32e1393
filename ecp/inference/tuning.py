"""What tuning rows fix for a predictor. It stays as it is when the predictor is calibrated on other rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import Bools, Floats, Members, Params, each_block
from ecp.conformal.combining import stacked
from ecp.conformal.ensemble import ConformalEnsemble
from ecp.conformal.grouped import GroupedEnsemble
from ecp.conformal.guarantees import GUARANTEES
from ecp.conformal.stacking import are_probabilities, learn_stack
from ecp.conformal.truth import Truth
from ecp.datasets.dataset import Vocabulary
from ecp.inference.answering import Deciders
from ecp.store.run import LazyParams
from ecp.store.settings import Settings


@dataclass(frozen=True)
class LabelledScores:
    """The members' scores for some rows, with the rows' true labels."""

    members: Members
    """One (n, L) array for each member."""
    truth: Truth
    distances: Floats | None = None
    """How unlike the training rows each one is, where that is known."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """An ensemble's learned state under each guarantee. The guarantee None is that of its own settings."""

    default: Settings
    vocabulary: Vocabulary
    states: Mapping[str | None, LazyParams]
    probability_map: LazyParams
    """From the members' scores to probabilities. It is empty where the combined score is one already."""
    decider_state: LazyParams
    """What ruling in and triage learned. They read the combined score of its own settings, under every guarantee."""
    group_states: Mapping[str | None, LazyParams]
    """What the models for whole groups learned. There are none unless inputs are joined on groups."""

    def settings(self, guarantee: str | None = None) -> Settings:
        """Returns the settings under a guarantee. One that is asked for applies to every label."""
        return _under(self.default, guarantee)

    def model(self, guarantee: str | None = None, calibrated: Params | None = None) -> ConformalEnsemble:
        """Returns the tuned ensemble, with what a calibration added to its state."""
        state = self.states[guarantee]() | (calibrated or {})
        return self.settings(guarantee).ensemble(self.vocabulary.ids).restored(state)

    def deciders(self, calibrated: Params | None = None) -> Deciders:
        """Returns the tuned models that rule in and clear, with what a calibration added to their state."""
        return _deciders(self.default, self.vocabulary).restored(self.decider_state() | (calibrated or {}))

    def group_model(self, guarantee: str | None = None, calibrated: Params | None = None) -> GroupedEnsemble:
        """Returns the tuned model for whole groups, with what a calibration added to its state."""
        tuned = self.group_states.get(guarantee, dict)()
        return _group_model(self.model(guarantee)).restored(tuned | (calibrated or {}))

    def probabilities(self, members: Members) -> Floats:
        """Returns each label's probability, (n, L), which is the same under every guarantee."""
        learned = self.probability_map()
        return stacked(members, learned) if learned else self.model().combine(members)


def tune(settings: Settings, vocabulary: Vocabulary, rows: LabelledScores, on_groups: bool) -> Tuning:
    """Tunes an ensemble under its own guarantee and under every other, each when it is first needed.

    With `on_groups` it also tunes models for whole groups.
    """

    @cache
    def model(guarantee: str | None) -> ConformalEnsemble:
        return _under(settings, guarantee).ensemble(vocabulary.ids).tune_members(rows.members, rows.truth)

    def state(guarantee: str | None) -> Params:
        return model(guarantee).state

    @cache
    def group_state(guarantee: str | None) -> Params:
        single = model(guarantee)
        return _group_model(single).tune(single.combine(rows.members), rows.truth.labels, rows.truth.groups).state

    @cache
    def decider_state() -> Params:
        deciders = _deciders(settings, vocabulary)
        return deciders.tuned(model(None).combine(rows.members), rows.truth).state if deciders.asked_for else {}

    guarantees = (None, *GUARANTEES)
    return Tuning(
        settings,
        vocabulary,
        states={guarantee: partial(state, guarantee) for guarantee in guarantees},
        probability_map=cache(lambda: _probability_map(model(None), rows)),
        decider_state=decider_state,
        group_states={guarantee: partial(group_state, guarantee) for guarantee in guarantees if on_groups},
    )


def _deciders(settings: Settings, vocabulary: Vocabulary) -> Deciders:
    return Deciders(settings.rule_in(), settings.triage(vocabulary))


def _group_model(single: ConformalEnsemble) -> GroupedEnsemble:
    """Returns an untuned model for whole groups, with the promises of one for single inputs."""
    return GroupedEnsemble(
        single.guarantee, single.critical, confidence=single.confidence, critical_apart=single.critical_apart
    )


def _under(settings: Settings, guarantee: str | None) -> Settings:
    return settings.under(guarantee) if guarantee else settings


def _probability_map(model: ConformalEnsemble, rows: LabelledScores) -> Params:
    """Learns a map to probabilities, or returns nothing where the ensemble's own scores will do.

    A map must explain the tuning labels better than the ensemble's own score by more than one unit of log-likelihood
    for each number that it fits (Akaike's criterion). Otherwise it would only add noise.
    """
    if AGGREGATORS[model.aggregator].gives_probabilities:
        return {}
    members, labels = rows.members, rows.truth.labels
    learned = learn_stack(members, labels)
    if not model.combines_scores or not all(map(are_probabilities, members)):
        return learned
    gain = _log_likelihood(stacked(members, learned), labels) - _log_likelihood(model.combine(members), labels)
    fitted_numbers = labels.shape[1] + len(members) + 2
    return learned if gain > fitted_numbers else {}


def _log_likelihood(probabilities: Floats, labels: Bools) -> float:
    def of_rows(rows: slice) -> float:
        chances = np.where(labels[rows], probabilities[rows], 1 - probabilities[rows])
        return float(np.log(np.maximum(chances, 1e-6)).sum(dtype=float))

    return sum(each_block(of_rows, len(labels), labels.shape[1], cells=1 << 17))
