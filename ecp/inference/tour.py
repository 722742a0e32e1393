"""Picks the run and the test cases that the tour shows. Both follow a rule, so nobody chooses a flattering one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ecp.conformal.arrays import Bools
from ecp.conformal.means import mean
from ecp.evaluation.view_gap import view_column
from ecp.inference.answered_cases import AnsweredCases
from ecp.metrics.reliability import score_metrics
from ecp.store.run import Run

RULED_IN, MISSED, CLEARED = "Ruled in", "Missed", "Cleared"


@dataclass(frozen=True, order=True)
class Merit:
    """What makes one run better to tour than another, the weightiest first."""

    has_films: bool
    has_views: bool
    auroc: float
    """The mean over labels, of the default members' mean score. It is from tuning rows, and never from test rows."""

    @classmethod
    def of(cls, run: Run, has_films: bool) -> "Merit":
        """Measures a run."""
        auroc = 0.0
        if run.counts[0]:
            scores = mean(run.scores_of(run.default, run.tuning))
            auroc = score_metrics(scores, run.tuning_truth.labels)["macro_auroc"]
        return cls(has_films, view_column(run) is not None, float(np.nan_to_num(auroc)))


@dataclass(frozen=True)
class Pick:
    """A test case that shows one outcome, with how it was picked."""

    row: int
    """In the run."""
    label: int | None
    """The finding that makes the point. A cleared case has none."""
    candidates: int
    """How many test cases show the outcome."""
    shortlisted: int
    """How many of those have as much to show as this one."""
    has_film: bool
    has_box: bool


def pick_cases(cases: AnsweredCases, has_film: Sequence[bool] | Bools, has_box: Bools) -> dict[str, Pick]:
    """Picks a true finding ruled in, a true finding missed and a normal case cleared, where the test rows have one.

    Cases with a film and a box come first, and then those with a film. Of those, it takes the middle one by the
    model's probability, which is neither its best nor its worst.

    Args:
        cases: the test cases with their answers.
        has_film: for each of the run's rows, whether its image is at hand.
        has_box: for each of the run's rows and labels, whether the finding is outlined.
    """
    prediction, filmed = cases.prediction, np.asarray(has_film, bool)[cases.rows]
    abnormal = prediction.vocabulary.abnormal
    true = cases.truth.labels & abnormal
    outcomes = {MISSED: true & ~prediction.sets}
    if prediction.ruled_in is not None:
        outcomes[RULED_IN] = true & prediction.ruled_in
    if prediction.cleared is not None:
        likeliest = np.where(abnormal, prediction.probabilities, -1).argmax(axis=1)
        is_likeliest = np.arange(len(abnormal)) == likeliest[:, None]
        outcomes[CLEARED] = is_likeliest & (prediction.cleared & ~true.any(axis=1))[:, None]
    boxed = has_box[cases.rows] & filmed[:, None]
    picks = {}
    for outcome, cells in outcomes.items():
        if not cells.any():
            continue
        shortlist = next(part for part in (cells & boxed, cells & filmed[:, None], cells) if part.any())
        places, labels = np.nonzero(shortlist)
        middle = np.argsort(prediction.probabilities[places, labels], kind="stable")[len(places) // 2]
        place, label = int(places[middle]), int(labels[middle])
        picks[outcome] = Pick(
            row=int(cases.rows[place]),
            label=None if outcome == CLEARED else label,
            candidates=int(cells.any(axis=1).sum()),
            shortlisted=int(shortlist.any(axis=1).sum()),
            has_film=bool(filmed[place]),
            has_box=bool(boxed[place, label]),
        )
    return picks
