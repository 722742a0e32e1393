"""From a dataset to a run. Each fit is an independent task on one thread, so results do not depend on the workers."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, parallel_config

from ecp.conformal.arrays import Bools, Floats, Ints, Params
from ecp.conformal.inputs import check_name
from ecp.conformal.splits import random_parts
from ecp.datasets.dataset import CALIBRATION, TEST, TRAIN, Dataset
from ecp.models import learners
from ecp.progress import progress
from ecp.runs.run import Member, Run
from ecp.runs.settings import Settings

FOLDS, MAX_COPIES = 5, 10


@dataclass(frozen=True)
class Fit:
    """One model to train. Without a `copy` it is a fold, which only scores tuning rows."""

    model: str
    copy: int | None
    train: Ints
    score: Ints
    seed: int


class Fitted(NamedTuple):
    scores: Floats
    weights: Params
    seconds: float


def train(dataset: Dataset, models: Sequence[str] = learners.THESIS_LEARNERS, copies: int = 3, seed: int = 0) -> Run:
    """Trains `copies` members of each model on 60% of the dataset.

    The training rows become the run's tuning rows. A member scores them out of fold, or out of bag
    where its bootstrap sample missed them, so no stored score comes from a model that saw the row.
    """
    models = list(dict.fromkeys(models))
    for model in models:
        check_name("model", model, learners.LEARNERS)
    if not 1 <= copies <= MAX_COPIES:
        raise ValueError(f"The number of copies must be from 1 to {MAX_COPIES}, not {copies}.")
    parts = dataset.split(seed)
    order = np.argsort(parts, kind="stable")
    counts = [int((parts == part).sum()) for part in (TRAIN, CALIBRATION, TEST)]
    labels, units = dataset.labels[order], dataset.units[order]
    if not labels[: counts[0]].any():
        raise ValueError(f"No training row of {dataset.name} has a label, so there is nothing to learn.")
    assert dataset.features is not None
    features = dataset.features[order]

    fits = [fit for model in models for fit in _plan(model, copies, units, counts[0], seed)]
    with parallel_config("loky", inner_max_num_threads=1):
        results = Parallel(-1, return_as="generator")(delayed(_run)(fit, features, labels) for fit in fits)
        folded = {model: np.empty(labels.shape, np.float32) for model in models}
        members, scores, weights = [], [], []
        for fitted, fit in zip(progress(results, "Training", len(fits), "fit"), fits, strict=True):
            if fit.copy is None:
                folded[fit.model][fit.score] = fitted.scores
                continue
            members.append(Member(fit.model, fit.copy, fitted.seconds))
            scores.append(folded[fit.model].copy())
            scores[-1][fit.score] = fitted.scores
            weights.append(fitted.weights)

    return Run(
        name=dataset.name,
        vocabulary=dataset.vocabulary,
        titles={model: learners.LEARNERS[model].title for model in models},
        members=members,
        scores=scores,
        labels=labels,
        counts=(counts[0], counts[1], counts[2]),
        ids=[dataset.ids[row] for row in order],
        default=Settings(tuple(models), len(models)),
        groups=None if dataset.groups is None else units,
        metadata={name: [values[row] for row in order] for name, values in dataset.metadata.items()},
        columns=dataset.columns,
        about={"data": dataset.name, "seed": seed, "notes": dataset.notes, "versions": versions()},
        arrays={f"member-{place}": member.copy for place, member in enumerate(weights)},
    )


def versions() -> dict[str, str]:
    packages = ("ensemble-conformal-prediction", "numpy", "scikit-learn", "torch")
    return {package: version(package) for package in packages}


def _plan(model: str, copies: int, units: Ints, training: int, seed: int) -> list[Fit]:
    """The folds first, then the copies. Folds and bootstrap samples take whole groups."""
    rows, everything = np.arange(training), np.arange(len(units))
    distinct, codes = np.unique(units[:training], return_inverse=True)
    random = np.random.default_rng([seed, *model.encode()])
    folds = random_parts(codes, [1] * FOLDS, [seed, 2])
    fits = [Fit(model, None, rows[folds != fold], rows[folds == fold], _seed(random)) for fold in np.unique(folds)]
    for copy in range(copies):
        draws = np.bincount(random.integers(len(distinct), size=len(distinct)), minlength=len(distinct))
        sample = np.repeat(rows, draws[codes]) if copy else rows
        fits.append(Fit(model, copy, sample, np.setdiff1d(everything, sample), _seed(random)))
    return fits


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**31))


def _run(fit: Fit, features: Floats, labels: Bools) -> Fitted:
    learners.load(fit.model)
    start = time.perf_counter()
    weights = learners.fit(fit.model, features[fit.train], labels[fit.train], fit.seed)
    seconds = time.perf_counter() - start
    return Fitted(learners.score(fit.model, weights, features[fit.score]), {} if fit.copy is None else weights, seconds)
