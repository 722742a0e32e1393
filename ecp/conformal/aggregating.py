"""What every model that aggregates first and calibrates last shares: tuning, and setting rows aside for it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ecp.conformal import combining
from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import Floats, Ints, Members, Params, nest, unnest
from ecp.conformal.base import BaseEnsemble, Order
from ecp.conformal.inputs import GroupsLike, LabelsLike, ScoresLike, check_name, read_scores, read_strata
from ecp.conformal.splits import random_parts
from ecp.conformal.strata import Strata, check_known
from ecp.conformal.truth import Truth
from ecp.errors import DataError, Setting, SettingError

WITHIN = "within."


class AggregatingModel(BaseEnsemble, ABC):
    """Turns members' scores into one score a cell, and calibrates that.

    Attributes:
        state: all that was learned and calibrated, as named arrays. It holds no row and no id.
    """

    def __init__(self, aggregator: str, seed: int, confidence: float | None) -> None:
        check_name("aggregator", aggregator, AGGREGATORS)
        self.aggregator, self.seed = aggregator, seed
        self.confidence = None if confidence is None else check_confidence(confidence)
        self.state: Params = {}
        self._tuned = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Returns the constructor's arguments by name, as scikit-learn's estimators do. `deep` changes nothing."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Changes some of the constructor's arguments. The model must then be tuned and calibrated again."""
        known = self.get_params()
        for name in params:
            check_name("parameter", name, known)
        self.__dict__ = vars(type(self)(**known | params))
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**deepcopy(self.get_params()))

    def __repr__(self) -> str:
        usual = inspect.signature(type(self)).parameters
        written = {name: repr(value) for name, value in self.get_params().items() if value is not None}
        changed = [f"{name}={text}" for name, text in written.items() if text not in (repr(usual[name].default), "{}")]
        return f"{type(self).__name__}({', '.join(changed)})"

    def tune(self, scores: ScoresLike, labels: LabelsLike, groups: GroupsLike | None = None) -> Self:
        """Learns what the aggregator and the promise need.

        Args:
            scores: (M, n, L) or (n, L), of rows that will be used neither to calibrate nor to test.
            labels: (n, L) of 0 and 1.
            groups: (n,), such as each row's patient.

        Returns:
            The model itself.
        """
        members, truth, layout = self._read_labelled(scores, labels, groups, fresh=True)
        self._layout = layout
        return self.tune_members(members, truth)

    def calibrate(
        self, scores: ScoresLike, labels: LabelsLike, groups: GroupsLike | None = None, within: GroupsLike | None = None
    ) -> Self:
        """Sets the thresholds. Where something must be learned and `tune` was not called, a third is set aside for it.

        Args:
            scores: (M, n, L) or (n, L), of rows that the members were not trained on.
            labels: (n, L) of 0 and 1.
            groups: (n,), such as each row's patient. The rows of one group count as one case.
            within: (n,), each row's stratum, such as its view. The promise then holds within each one.

        Returns:
            The model itself.
        """
        members, truth, self._layout = self._read_labelled(scores, labels, groups, not self._tuned, within)
        if not self._tuned:
            self.state = _shape(members)
        if not self._tuned and (self._needs_tuning or combining.learns(self.aggregator, members)):
            aside = random_parts(truth.units, (1, 2), self.seed) == 0
            if not aside.any():
                raise DataError("One case is too few to both tune and calibrate on. Call tune, or pass more.")
            self.state |= self._learn([member[aside] for member in members], truth.take(aside))
            members, truth = [member[~aside] for member in members], truth.take(~aside)
        return self.calibrate_combined(self.combine(members), truth)

    def tune_members(self, members: Members, truth: Truth) -> Self:
        """As `tune`, for scores that are checked already."""
        return self.restored(_shape(members) | self._learn(members, truth))

    def restored(self, state: Params) -> Self:
        """Takes over the `state` of a model with the same settings."""
        self.state, self._tuned = state, True
        return self

    def combine(self, members: Members) -> Floats:
        """The (n, L) scores that get calibrated."""
        return combining.combine(self.aggregator, self.state, members)

    def calibrate_combined(self, combined: Floats, truth: Truth) -> Self:
        """As `calibrate`, for what `combine` gave."""
        return self._calibrate_strata(combined, truth, lambda scores, own, _: self._calibrated(scores, own))

    def _calibrate_strata(
        self, combined: Floats, truth: Truth, calibrate: Callable[[Floats, Truth, Ints | slice], Params]
    ) -> Self:
        """Takes over what `calibrate` gives for each stratum's scores, truth and rows."""
        state = self._without_strata() | {"examples": truth.examples}
        if truth.strata is None:
            state |= calibrate(combined, truth, slice(None))
        else:
            for name, rows in truth.strata.rows_by_name().items():
                own = replace(truth.take(rows), strata=None)
                state |= nest(_prefix(name), calibrate(combined[rows], own, rows) | {"examples": own.examples})
        self.state = state
        return self

    @property
    def strata(self) -> list[str]:
        """The names of the strata that were calibrated, if any were."""
        prefixes = (key.split(".")[1] for key in self.state if key.startswith(WITHIN))
        return sorted(bytes.fromhex(prefix).decode() for prefix in set(prefixes))

    def stratum(self, name: str) -> Self:
        """The model for the cases of one stratum, with that stratum's thresholds and examples."""
        check_known([name], self.strata)
        return copy(self).restored(self._without_strata() | unnest(_prefix(name), self.state))

    @property
    @abstractmethod
    def _needs_tuning(self) -> bool:
        """Whether the promise learns something, whatever the aggregator."""

    @abstractmethod
    def _learn(self, members: Members, truth: Truth) -> Params:
        """What tuning rows fix."""

    @abstractmethod
    def _calibrated(self, combined: Floats, truth: Truth) -> Params:
        """What calibration rows fix."""

    def _check_calibrated(self) -> None:
        if "examples" not in self.state:
            raise SettingError(
                "The model is not calibrated. Call calibrate(scores, labels) first, and after each tune."
            )

    def _combine_new(self, scores: ScoresLike, within: GroupsLike | None) -> tuple[Floats, Order, Strata | None]:
        """New cases' combined scores, the order that gives results the caller's columns, and the cases' strata."""
        self._check_calibrated()
        given = read_scores(scores)
        members, back = self._align_new(given)
        return self.combine(members), back, read_strata(within, given.shape[0], given.ids)

    def _calibrations(self) -> list[Self]:
        """Each stratum's model, or this one where there are no strata."""
        self._check_calibrated()
        return [self.stratum(name) for name in self.strata] or [self]

    def _by_stratum(
        self, values: Floats, strata: Strata | None, work: Callable[[Self, Floats], NDArray[Any]]
    ) -> NDArray[Any]:
        """Applies `work` to the rows of each stratum with that stratum's model, and returns the rows in their order."""
        if not self.strata and strata is None:
            return work(self, values)
        if strata is None:
            raise SettingError("It was calibrated within strata.", "Give each case's with {}.", Setting("within"))
        if not self.strata:
            raise SettingError("It was calibrated without strata.", "Calibrate it with {} too.", Setting("within"))
        if not len(values):
            return work(self._calibrations()[0], values)
        rows = {name: found for name, found in strata.rows_by_name().items() if len(found)}
        results = np.concatenate([work(self.stratum(name), values[found]) for name, found in rows.items()])
        return results[np.argsort(np.concatenate(list(rows.values())))]

    def _without_strata(self) -> Params:
        return {key: value for key, value in self.state.items() if not key.startswith(WITHIN)}


def check_confidence(confidence: object) -> float:
    """Returns a confidence as a float, and refuses one that is below a half or certain."""
    if not isinstance(confidence, Real) or not 0.5 <= float(confidence) < 1:
        raise SettingError(f"confidence must be at least 0.5 and below 1, such as 0.95, not {confidence!r}.")
    return float(confidence)


def _prefix(stratum: str) -> str:
    """A stratum's name may hold dots, so its arrays stand under its bytes in hexadecimal."""
    return WITHIN + stratum.encode().hex()


def _shape(members: Members) -> Params:
    return {"shape": np.array([len(members), members[0].shape[1]])}
