"""An evaluation case by case: each label's outcome, the members' votes, and filters over cases."""

import numpy as np
import pandas as pd

from ecp.conformal.arrays import Bools, Ints
from ecp.evaluation.aggregator_choice import without_decisions
from ecp.evaluation.evaluation import Evaluation, TunedEnsemble
from ecp.metrics.sets import EXTRA, FOUND, MISSED, OUT, UNLISTED, SetOutcomes
from ecp.store.run import Run
from ecp.store.settings import Settings

MISSES, DISAGREE = "Missed a label", "Members disagree"
CASE_FILTERS = ("All", MISSES, "Largest sets", DISAGREE, "Empty sets")


def case_table(evaluation: Evaluation, alpha: float, row: int) -> pd.DataFrame:
    """Returns one row a label for one test case: the set first, then the rest by how narrowly they were left out."""
    answers = evaluation.answers(alpha, slice(row, row + 1))
    chosen, true = answers.sets[0], evaluation.truth.labels[row]
    scores, thresholds = evaluation.decision(alpha, row)
    table = {
        "label": evaluation.run.vocabulary.names,
        "outcome": np.select([chosen & true, chosen, true, answers.promised], [FOUND, EXTRA, MISSED, OUT], UNLISTED),
        "answer": answers.words(0),
        "in_set": chosen,
        "true": true,
        "always": answers.always[0],
        "score": scores,
        "threshold": np.where(np.isfinite(thresholds), thresholds, np.nan),
    }
    return pd.DataFrame(table).iloc[np.lexsort((np.where(chosen, -scores, thresholds - scores), ~chosen))]


def most_telling(case: pd.DataFrame, most: int) -> pd.DataFrame:
    """Returns at most so many rows of a `case_table`: true labels, the nearest misses, then the rest in order."""
    nearest = ~case.in_set & ((~case.in_set).cumsum() <= 3)
    priority = np.select([case.true, nearest, case.always], [0, 1, 3], 2)
    return case.iloc[np.sort(np.argsort(priority, kind="stable")[:most])]


class Voter:
    """One member, calibrated alone."""

    def __init__(self, run: Run, settings: Settings) -> None:
        tuned, rows = TunedEnsemble(run, without_decisions(settings)), run.split(settings.split)[0]
        self._model = tuned.calibrated(tuned.shared.of(rows), tuned.truth(rows)).model
        self._scores, self._strata = run.scores_of(settings, slice(None))[0], tuned.strata

    def keeps(self, alpha: float, rows: Ints | int) -> Bools:
        """Returns its sets for rows of the run."""
        scores, strata = self._scores[rows], self._strata and self._strata.take(np.atleast_1d(rows))
        combined = self._model.combine([np.atleast_2d(scores)])
        return self._model.sets_combined(combined, alpha, strata).reshape(scores.shape)


def ballots(voters: list[Voter], alpha: float, row: int) -> Bools:
    """Says whether each member keeps each label for one row of the run, (M, L)."""
    return np.array([voter.keeps(alpha, row) for voter in voters])


def disagreement(voters: list[Voter], alpha: float, rows: Ints) -> Ints:
    """For each row, the number of labels that some members keep and others do not."""
    votes = np.sum([voter.keeps(alpha, rows) for voter in voters], axis=0, dtype=np.int16)
    return np.count_nonzero((votes > 0) & (votes < len(voters)), axis=1)


def typical_case(outcomes: SetOutcomes) -> int:
    """Returns the first test row, with a label if any has one, whose set is nearest the median size."""
    return int(np.lexsort((np.abs(outcomes.sizes - np.median(outcomes.sizes)), outcomes.truth.sizes == 0))[0])


def filter_cases(evaluation: Evaluation, alpha: float, kind: str, label: int | None, disputed: Ints | None) -> Ints:
    """Returns the test rows that one of `CASE_FILTERS` selects, the most striking first.

    With a label, only rows that truly have it. `disputed` counts each row's labels on which members disagree.
    """
    outcomes = evaluation.outcomes(alpha)
    keep = np.ones(len(outcomes.sizes), bool) if label is None else evaluation.truth.labels[:, label]
    missed = outcomes.missed if label is None else ~evaluation.sets(alpha)[:, label]
    by_kind = dict(zip(CASE_FILTERS, (keep, missed, outcomes.sizes, disputed, outcomes.sizes == 0), strict=True))
    strength = np.asarray(by_kind[kind], int) * keep
    return np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]
