"""The ImageCLEF decision rules on a run's ensemble."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath

import numpy as np

from ecp.conformal.arrays import Bools
from ecp.conformal.decisions import DECISIONS, Decisions, sample_f1, secondary_f1
from ecp.conformal.truth import Truth
from ecp.metrics.sets import Tally
from ecp.runs import exports
from ecp.runs.run import Run
from ecp.runs.settings import Settings


class Competition:
    """Thresholds come from the tuning rows, and scores from the test rows."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self.rows = np.arange(len(run.ids))[run.held_out][run.split(settings.split)[1]]
        teams: dict[str | None, list[int]] = {}
        for turn, member in enumerate(run.members[place] for place in run.pick(settings)):
            teams.setdefault(member.model if member.copy else None, []).append(turn)
        self.tuning = run.scores_of(settings, run.tuning), run.labels[run.tuning]
        self.rules = Decisions(*self.tuning, list(teams.values()))

    @cached_property
    def best(self) -> str:
        """On the tuning rows. `label-thresholds` fits so many numbers there that it would flatter itself."""
        members, labels = self.tuning
        fair = [rule for rule in DECISIONS if rule != "label-thresholds"]
        return max(fair, key=lambda rule: sample_f1(self.rules.decide(rule, members), labels))

    @cached_property
    def scoreboard(self) -> dict[str, dict[str, float]]:
        members = self.run.scores_of(self.settings, self.rows)
        return {rule: self.score(self.rules.decide(rule, members)) for rule in DECISIONS}

    def score(self, sets: Bools) -> dict[str, float]:
        """Of sets for the test rows. As in the competition, every image counts once."""
        labels, vocabulary = self.run.labels[self.rows], self.run.vocabulary
        metrics, manual = (
            Tally.of(sets, Truth(labels)).metrics,
            np.flatnonzero(np.isin(vocabulary.ids, vocabulary.manual)),
        )
        scores = {"primary_f1": metrics["sample_f1"], "secondary_f1": secondary_f1(sets, labels, manual)}
        return scores | {name: metrics[name] for name in ("case_coverage", "label_coverage", "set_size")}

    def submission(self, rule: str, images: Sequence[str] | None = None) -> bytes:
        """For new images, or else the test rows, in the order of their ids."""
        if images:
            from ecp.runs.applying import apply
            from ecp.runs.predictor import from_run

            outputs = apply(from_run(self.run, self.settings), images)
            ids, members = [PurePath(name).stem for name in outputs.names], outputs.scores
        else:
            ids, members = [self.run.ids[row] for row in self.rows], self.run.scores_of(self.settings, self.rows)
        order = np.argsort([re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in ids])
        return exports.submission(
            [ids[row] for row in order], self.run.vocabulary.ids, self.rules.decide(rule, members)[order]
        )
