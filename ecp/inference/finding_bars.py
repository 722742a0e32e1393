"""Where one case stands between each label's rule-out and rule-in thresholds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ecp.conformal.arrays import Bools, Floats, Ints, Members
from ecp.conformal.ensemble import ConformalEnsemble
from ecp.inference.prediction import Outputs, Prediction
from ecp.inference.predictor import Predictor
from ecp.store.run import Run


@dataclass(frozen=True)
class FindingBars:
    """One case's place for each of K labels, with the thresholds and the members on the same scale."""

    labels: Ints
    """(K,): the labels' columns."""
    names: list[str]
    words: NDArray[np.str_]
    """(K,): the answer for each, such as "ruled in"."""
    case: Floats
    """(K,)"""
    rule_out: Floats
    """(K,): below this it leaves the set. It is -inf where it never does."""
    rule_in: Floats
    """(K,): above this it is ruled in. It is inf where it never is."""
    promised: Bools
    """(K,): whether a label that leaves the set is ruled out, and not merely not listed."""
    members: Floats | None = None
    """(M, K). Members' scores have scales of their own, so they are given only as ranks."""

    @property
    def ranked(self) -> bool:
        """Whether the scale is the rank among calibration cases without the label, and not the combined score."""
        return self.members is not None


@dataclass(frozen=True)
class Ruler:
    """The calibration rows' scores, among which a case's scores are ranked. It changes no answer."""

    members: Members
    combined: Floats
    labels: Bools
    units: Ints

    @classmethod
    def of(cls, run: Run, predictor: Predictor) -> "Ruler":
        """Returns the ruler for a predictor that was made from the run."""
        rows = run.split(predictor.default.split)[0]
        members = [scores[rows] for scores in run.scores_of(predictor.default, run.held_out)]
        truth = run.held_truth(rows)
        return cls(members, predictor.tuning.model().combine(members), truth.labels, truth.units)

    @property
    def nbytes(self) -> int:
        """The memory that it holds beside its run's."""
        return self.combined.nbytes

    def weights(self, labels: Ints) -> Floats:
        """Returns each row's weight, (n, K): every patient or other unit without a label counts once for it."""
        absent = ~self.labels[:, labels]
        rows_in_unit = np.zeros((self.units.max() + 1, len(labels)))
        np.add.at(rows_in_unit, self.units, absent)
        return absent / np.maximum(rows_in_unit[self.units], 1)


def finding_bars(
    predictor: Predictor, outputs: Outputs, prediction: Prediction, labels: Ints, ruler: Ruler | None = None
) -> FindingBars:
    """Places one input between the thresholds that gave its answer.

    Args:
        predictor: the one that answered.
        outputs: the members' scores for the one input.
        prediction: the answer.
        labels: the columns to place.
        ruler: turns every score into its rank among calibration cases without the label. That keeps the order of a
            case and its thresholds, and gives members and the ensemble one scale, whatever the aggregator.
    """
    model, rule_in = _thresholding(predictor, prediction.strata[0] if prediction.strata else None)
    scores, rule_out = model.decision(model.combine(outputs.scores), prediction.alpha)
    places = [scores[labels], rule_out[labels], rule_in[labels]]
    members = None
    if ruler:
        weights = ruler.weights(labels)
        places = [_ranks(place, ruler.combined[:, labels], weights) for place in places]
        pairs = zip(outputs.scores, ruler.members, strict=True)
        members = np.array([_ranks(own[0, labels], known[:, labels], weights) for own, known in pairs])
    return FindingBars(
        labels=labels,
        names=[predictor.vocabulary.titles[label] for label in labels],
        words=prediction.answers.words(0)[labels],
        case=places[0],
        rule_out=places[1],
        rule_in=places[2],
        promised=prediction.answers.promised[labels],
        members=members,
    )


def _thresholding(predictor: Predictor, stratum: str | None) -> tuple[ConformalEnsemble, Floats]:
    """Returns the calibrated ensemble of a stratum, and its rule-in thresholds."""
    model = predictor.model()
    deciders = predictor.tuning.deciders(predictor.calibration.deciders())
    if stratum is not None:
        model, deciders = model.stratum(stratum), deciders.stratum(stratum)
    never = np.full(len(predictor.vocabulary.ids), np.inf)
    return model, deciders.rule_in.thresholds if deciders.rule_in else never


def _ranks(scores: Floats, known: Floats, weights: Floats) -> Floats:
    """Returns the share of the known scores below each of the (K,) scores, strictly between 0 and 1. Infinity stays."""
    below = (weights * (known < scores)).sum(axis=0)
    tied = (weights * (known == scores)).sum(axis=0)
    shares = (below + (tied + 1) / 2) / (weights.sum(axis=0) + 1)
    return np.where(np.isfinite(scores), shares, scores)
