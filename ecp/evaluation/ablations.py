"""What the members of an ensemble contribute (Chatzipapadopoulou's 2025 thesis, 2.4.3, 3.1.5 and 5.2.2)."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import Floats
from ecp.conformal.bounds import independent_vote_bound, vote_bound
from ecp.conformal.votes import majority
from ecp.evaluation.aggregator_choice import with_aggregator
from ecp.evaluation.case_tables import Voter
from ecp.evaluation.evaluation import Evaluation, TunedEnsemble
from ecp.metrics.averages import average
from ecp.metrics.diversity import diversity
from ecp.metrics.sets import SetOutcomes
from ecp.store.records import Json
from ecp.store.run import Run
from ecp.store.settings import Settings

MAX_SIZE = 10


def split_count(run: Run) -> int:
    """Chooses how many splits to average over. A large run has little noise, and no time for many."""
    return int(np.clip(300_000 // (run.counts[2] * run.labels.shape[1]), 1, 30))


def measure(run: Run, settings: Settings, alpha: float) -> dict[str, float]:
    """Measures one ensemble's metrics, the seconds that its members trained for, and those that the rest takes."""
    start = time.perf_counter()
    evaluation = TunedEnsemble(run, settings).evaluate([alpha])
    evaluation.sets(alpha)
    seconds, training = time.perf_counter() - start, [run.members[place].seconds for place in run.pick(settings)]
    timings = {"conformal_seconds": seconds, "training_seconds": np.array(training, float).sum()}
    found = average([split.outcomes(alpha).metrics for split in evaluation.tuned.resplits(alpha, split_count(run))])
    return {metric: mean for metric, (mean, _) in found.items()} | timings | {"size": settings.size}


def by_size(run: Run, settings: Settings) -> list[Settings]:
    """Lists the same ensemble with one member, two, and so on."""
    return [replace(settings, size=size) for size in range(1, min(MAX_SIZE, len(run.available(settings.models))) + 1)]


def by_aggregator(settings: Settings) -> list[Settings]:
    """Lists the same members under each of ecp's aggregators."""
    return [with_aggregator(settings, name) for name in AGGREGATORS]


@dataclass(frozen=True)
class Voting:
    """What separately calibrated members achieve by voting, and how alike they are."""

    table: pd.DataFrame
    """The metrics for each number of `votes`, with the bounds `independent` and `always`."""
    q_statistics: Floats
    """For each pair of members, (M, M): 0 is independent, and 1 identical."""
    disagreement: Floats
    """For each pair, the share of decisions on which they differ."""

    def to_json(self) -> Json:
        """Returns it as plain values."""
        pairs = {"q_statistics": self.q_statistics.tolist(), "disagreement": self.disagreement.tolist()}
        return {"table": self.table.to_dict("list"), **pairs}

    @classmethod
    def from_json(cls, stored: Json) -> "Voting":
        """Rebuilds it from what `to_json` gave."""
        return cls(pd.DataFrame(stored["table"]), np.array(stored["q_statistics"]), np.array(stored["disagreement"]))

    @property
    def majority(self) -> pd.Series:
        """The table's row for half the members, rounded up."""
        return self.table.iloc[majority(len(self.table)) - 1]

    @property
    def mean_q_statistic(self) -> float:
        """The mean over pairs. A pair that has none counts as identical."""
        pairs = np.triu_indices(len(self.q_statistics), 1)
        return float(np.nan_to_num(self.q_statistics[pairs], nan=1).mean())


def voting(evaluation: Evaluation, voters: list[Voter], alpha: float) -> Voting:
    """Measures coverage for each number of votes beside its bounds, and how alike each pair of members is.

    Both bounds need members that each keep a promise, so with plain quantiles they are NaN.
    """
    truth, count = evaluation.truth, len(voters)
    sets = [voter.keeps(alpha, evaluation.rows) for voter in voters]
    votes = np.array(sets).sum(axis=0, dtype=np.uint8)
    needed = range(1, count + 1)
    table = pd.DataFrame(
        [SetOutcomes.of(np.greater_equal(votes, k), truth, evaluation.promise).metrics for k in needed]
    )
    table["votes"] = needed
    for name, bound in (("independent", independent_vote_bound), ("always", vote_bound)):
        table[name] = np.nan if evaluation.promised(alpha) is None else [bound(alpha, count, k) for k in needed]
    return Voting(table, *diversity([member == truth.labels for member in sets]))
