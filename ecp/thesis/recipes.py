"""The rows of the thesis's Table 5.1, as it describes them. None of them carries a coverage guarantee."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ecp.conformal.arrays import Bools, Floats
from ecp.conformal.means import mean
from ecp.conformal.truth import Truth
from ecp.models import logistic
from ecp.thesis.forms import ThesisEnsemble

MemberCopies = tuple[tuple[str, int], ...]
"""Members, each a model and a copy. Copy 0 saw every training row, and the others a bootstrap sample."""


@dataclass(frozen=True)
class Trial:
    """Members' scores for the calibration rows followed by the test rows."""

    scores: list[Floats]
    labels: Bools
    calibrating: int
    alpha: float
    seed: int

    def conformal(self, members: list[Floats], rule: str = "thesis-vote") -> Bools:
        """Sets for all the rows. F1 weights come from the rows that are reported, as in the thesis."""
        calibration, test = slice(self.calibrating), slice(self.calibrating, None)
        model = ThesisEnsemble(rule, plain=True).tune_members([m[test] for m in members], Truth(self.labels[test]))
        combined = model.combine(members)
        model.calibrate_combined(combined[:, calibration], Truth(self.labels[calibration]))
        return model.sets_combined(combined, self.alpha)

    def stacked(self, inputs: list[Floats]) -> Floats:
        """Returns a logistic regression for each label, fitted on the calibration rows."""
        columns = []
        for label, true in enumerate(self.labels[: self.calibrating].T):
            x = np.column_stack([member[:, label] for member in inputs]).astype(np.float32)
            x -= x[: self.calibrating].mean(axis=0)
            columns.append(
                logistic.score("logistic", logistic.fit("logistic", x[: self.calibrating], true[:, None], 0), x)
            )
        return np.hstack(columns)


@dataclass(frozen=True)
class Recipe:
    """One row of the table: its title, its block, its members, and how it makes sets from their scores."""

    title: str
    block: str
    members: MemberCopies
    sets: Callable[[Trial], Bools]


def _mean_above_half(trial: Trial) -> Bools:
    return mean(trial.scores) >= 0.5


def _bagging(size: int) -> Callable[[Trial], Bools]:
    def sets(trial: Trial) -> Bools:
        random, width = np.random.default_rng([trial.seed, size]), trial.labels.shape[1]
        bags = np.array([random.permutation(width) < size for _ in trial.scores])
        return np.einsum("mnl,ml->nl", trial.scores, bags) >= np.maximum(bags.sum(axis=0), 1) / 2

    return sets


def _calibrated_mean(trial: Trial) -> Bools:
    return trial.conformal([mean(trial.scores)])


def _rule(rule: str) -> Callable[[Trial], Bools]:
    return lambda trial: trial.conformal(trial.scores, rule)


def _stack_ecp(trial: Trial) -> Bools:
    votes = [trial.conformal([member]).astype(np.float32) for member in trial.scores]
    return trial.conformal([trial.stacked([*trial.scores, *votes])])


def _first(*models: str) -> MemberCopies:
    return tuple((model, 0) for model in models)


def _copies(model: str, count: int = 5) -> MemberCopies:
    return tuple((model, copy) for copy in range(1, count + 1))


PLAIN, SINGLE, AFTER, ECP = "Non-conformal", "Single-model CP", "Post-hoc CP ensemble", "Thesis's ECP"
_HET = _first("logistic", "sgd", "mlp")
RECIPES: Mapping[str, Recipe] = {
    "br-lr": Recipe("BR (LR)", PLAIN, _first("logistic"), _mean_above_half),
    "clip-rnn": Recipe("CLIP-RNN", PLAIN, _first("lstm"), _mean_above_half),
    "ensemble-lr": Recipe("Ensemble (LR)", PLAIN, _copies("logistic"), _mean_above_half),
    "label-bagging-10": Recipe("Label Bagging (10)", PLAIN, _copies("logistic", 10), _bagging(10)),
    "label-bagging-40": Recipe("Label Bagging (40)", PLAIN, _copies("logistic", 10), _bagging(40)),
    "cp-lr": Recipe("CP (LR)", SINGLE, _first("logistic"), _calibrated_mean),
    "cp-mlp": Recipe("CP (MLP)", SINGLE, _first("mlp"), _calibrated_mean),
    "cp-sgd": Recipe("CP (SGD)", SINGLE, _first("sgd"), _calibrated_mean),
    "cp-rnn": Recipe("CP (RNN)", SINGLE, _first("lstm"), _calibrated_mean),
    "het-ensemble-cp": Recipe("Het. Ensemble-CP", AFTER, _HET, _calibrated_mean),
    "het-ensemble-cp-2": Recipe("Het. Ensemble-CP (2)", AFTER, _HET + _first("lstm", "transformer"), _calibrated_mean),
    "multi-mlp-cp": Recipe("Multi-MLP-CP", AFTER, _copies("mlp"), _calibrated_mean),
    "stacked-het-cp": Recipe(
        "Stacked HetCP", AFTER, _HET, lambda trial: trial.conformal([trial.stacked(trial.scores)])
    ),
    "hom-mlp-wa": Recipe("Hom. CP (MLP-WA)", ECP, _copies("mlp"), _rule("thesis-average")),
    "hom-lr-wa": Recipe("Hom. CP (LR-WA)", ECP, _copies("logistic"), _rule("thesis-average")),
    "hom-lr-mv": Recipe("Hom. CP (LR-MV)", ECP, _copies("logistic"), _rule("thesis-vote")),
    "het-mv": Recipe("Het. CP (MV)", ECP, _HET, _rule("thesis-vote")),
    "het-wv": Recipe("Het. CP (WV)", ECP, _HET, _rule("thesis-f1-vote")),
    "stack-ecp": Recipe("Stacked Het. CP (StackECP)", ECP, _HET, _stack_ecp),
}
