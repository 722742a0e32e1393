"""Whether a predictor still fits the cases that it is given."""

from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from ecp.conformal.inputs import check_alpha
from ecp.datasets.known_labels import LabelsLike
from ecp.datasets.options import Options
from ecp.errors import MatchError
from ecp.inference.batch import Batch, read_batch
from ecp.inference.new_strata import WithinLike
from ecp.inference.prediction import NOTICE, Input
from ecp.inference.predictor import Predictor, open_predictor
from ecp.inference.promise_table import promise_table
from ecp.inference.promise_tests import judge_promises
from ecp.inference.reference import Reference, watched_values
from ecp.metrics.shift import movement
from ecp.metrics.shortfall import SHORT, TOO_FEW, holm
from ecp.wording import count, percent, share, some

DISTANCE = "Distance from the training rows"
MOST_NAMED = 5
_NO_REFERENCE = "It was stored without a summary of its calibration cases' scores"
_EXPORT_AGAIN = "Export it again, or recalibrate it, to get one."


@dataclass(frozen=True, eq=False)
class Check:
    """What a batch of cases shows of a predictor.

    Attributes:
        predictor: its name.
        inputs: how many inputs were checked.
        labelled: how many of them had labels.
        movements: for each label and stratum, the chance that a new case scores `higher` than a calibration case,
            and whether it `moved`. None where the predictor has nothing to compare with.
        promises: for each promise, label and stratum, the share `promised` and `achieved`, its 95% interval from `low`
            to `high`, the `cases` that it is worth, the shortfall that is `detectable` with those, and the `verdict`.
            None without labels.
        notes: how the inputs were read, and what could not be checked.
        radiology: whether it must carry the notice on research use.
    """

    predictor: str
    inputs: int
    labelled: int
    movements: pd.DataFrame | None
    promises: pd.DataFrame | None
    notes: list[str]
    radiology: bool = False

    @property
    def shifted(self) -> bool | None:
        """Whether the inputs differ from the calibration cases, or None where that cannot be told."""
        return None if self.movements is None else bool(self.movements["moved"].any())

    @property
    def kept(self) -> bool | None:
        """Whether no promise was found short, or None without labels."""
        return None if self.promises is None else not (self.promises["verdict"] == SHORT).any()

    @property
    def passed(self) -> bool:
        """Whether it found neither a shift nor a shortfall."""
        return not self.shifted and self.kept is not False

    def sentences(self) -> list[str]:
        """Says what was found: on the promises first, where there are labels."""
        return [*self._on_promises(), *self._on_shift()]

    def __str__(self) -> str:
        return " ".join(self.sentences())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        paragraphs = [str(self), " ".join(self.notes), NOTICE if self.radiology else ""]
        text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs if paragraph)
        table = "" if self.promises is None else promise_table(self.promises).to_html(index=False, border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>Check of {escape(self.predictor)}</b>{text}{table}</div>'

    def _on_promises(self) -> list[str]:
        if self.promises is None:
            return []
        cases, verdicts = count(self.labelled, "labelled input"), self.promises["verdict"]
        overall = self.promises.drop_duplicates("stratum")  # each stratum's promises begin with its overall coverage
        short = self.promises[verdicts == SHORT].sort_values("achieved")
        if self.kept:
            sentences = [f"No promise was found short on {cases}."]
        else:
            sentences = [f"Not kept: {cases} show {len(short):,} of {count(len(verdicts), 'promise')} to be short."]
        overall = overall.head(MOST_NAMED)
        sentences += [_described(row) for place, row in short.head(MOST_NAMED).iterrows() if place not in overall.index]
        for _, row in overall.iterrows():
            sentences += [_described(row), _power(row["detectable"])]
        if untold := int((verdicts == TOO_FEW).sum()):
            sentences.append(f"For {untold:,} of {count(len(verdicts), 'promise')} there are too few cases to tell.")
        return sentences

    def _on_shift(self) -> list[str]:
        if self.movements is None:
            return ["Whether the inputs have shifted cannot be told."]
        if not self.shifted:
            sentences = [f"No shift from the calibration cases was found in {count(self.inputs, 'input')}."]
            return sentences if self.labelled else [*sentences, "That does not prove the promises: only labels can."]
        moved = self.movements[self.movements["moved"]].sort_values("chance")
        sentences = [f"Shifted: the batch of {count(self.inputs, 'input')} differs from the calibration cases."]
        for direction, rows in (("Higher", moved["higher"] > 0.5), ("Lower", moved["higher"] < 0.5)):
            if rows.any():
                sentences.append(f"{direction}: {some(list(dict.fromkeys(moved['label'][rows])))}.")
        if not self.labelled:
            sentences.append("That does not prove a promise broken. Label some of these cases, and check again.")
        return sentences


def _described(promise: pd.Series) -> str:
    where = " within ".join(filter(None, [promise["label"], promise["stratum"]]))
    subject = f"{promise['promise']} ({where})" if where else promise["promise"]
    figures = f"promised {percent(promise['promised'])}, achieved {share(promise['achieved'])}"
    return f"{subject}: {figures} ({promise['verdict']})."


def _power(detectable: float) -> str:
    if not np.isfinite(detectable):
        return "So few cases could not show any shortfall in it."
    return f"With this many cases, a shortfall of {100 * detectable:.1f} points in it would be found 4 times in 5."


def check(
    predictor: Predictor | str | Path,
    *inputs: Input,
    labels: LabelsLike | None = None,
    alpha: float | None = None,
    within: WithinLike = None,
    options: Options | None = None,
) -> Check:
    """Tests a batch of new cases for a shift and, with labels, each of a predictor's promises.

    Where nothing has changed, each of the two raises a false alarm in at most 5% of checks.

    Args:
        predictor: or the name or path of a stored one.
        inputs: as for `Predictor.predict`. None may have trained or calibrated it.
        labels: a file or data frame with the true labels of some or all inputs, matched by key.
        alpha: the miss rate to check. By default the predictor's own.
        within: for a predictor with strata, the stratum of inputs that have no column for it.
        options: what the columns mean, where they cannot be found.

    Returns:
        The verdicts, with a table of each.

    Examples:
        >>> found = check("digits", np.full((40, 9), 30.0) + np.arange(40)[:, None] / 10)
        >>> found.shifted, found.kept
        (True, None)
    """
    predictor = predictor if isinstance(predictor, Predictor) else open_predictor(predictor)
    alpha = predictor.alpha if alpha is None else check_alpha(alpha)
    return check_batch(predictor, read_batch(predictor, inputs, labels, options or Options(), within), alpha)


def check_batch(predictor: Predictor, batch: Batch, alpha: float) -> Check:
    """As `check`, for cases that are scored already."""
    return with_promises(check_shift(predictor, batch), predictor, batch, alpha)


def with_promises(shift: Check, predictor: Predictor, batch: Batch, alpha: float) -> Check:
    """Adds the tests of the promises to what `check_shift` found, if the batch has labels."""
    return replace(shift, promises=judge_promises(predictor, batch, alpha)) if len(batch.labelled) else shift


def check_shift(predictor: Predictor, batch: Batch) -> Check:
    """Tests a batch for a shift alone, which does not depend on alpha."""
    if cause := why_uncheckable(predictor, batch):
        raise MatchError(cause)
    inputs, radiology = len(batch.outputs.names), predictor.provenance.radiology
    found = Check(predictor.name, inputs, len(batch.labelled), None, None, batch.notes, radiology)
    calibration, distances = predictor.calibration, batch.outputs.distances
    if calibration.reference:
        values = watched_values(predictor.tuning.probabilities(batch.outputs.scores), distances)
        names = [*predictor.vocabulary.titles, DISTANCE][: values.shape[1]]
        return replace(found, movements=_movements(calibration.reference(), predictor.strata, batch, values, names))
    if calibration.familiarity and distances is not None:
        reference = Reference.of_distances(calibration.familiarity().table)
        movements = _movements(reference, [], batch, distances[:, None], [DISTANCE])
        note = f"{_NO_REFERENCE}, so only their distances are compared. {_EXPORT_AGAIN}"
        return replace(found, movements=movements, notes=[*batch.notes, note])
    return replace(found, notes=[*batch.notes, f"{_NO_REFERENCE}, so no shift can be found. {_EXPORT_AGAIN}"])


def why_uncheckable(predictor: Predictor, batch: Batch) -> str:
    """Names the batch's strata that the predictor promises nothing for, or returns "" if there are none."""
    names = batch.truth.strata.names if batch.truth.strata else ()
    if not (new := [name for name in names if name not in predictor.strata]):
        return ""
    return (
        f"The stratum {some(new)} was not calibrated, so nothing is promised for it. The strata are "
        f"{some(predictor.strata, 12)}. Leave those inputs out, or recalibrate with their labels."
    )


def _movements(
    reference: Reference, strata: list[str], batch: Batch, values: np.ndarray, names: list[str]
) -> pd.DataFrame:
    truth, tables = batch.truth, []
    rows_by_name = truth.strata.rows_by_name() if strata and truth.strata else {"": np.arange(len(values))}
    for name, samples in zip(strata or [""], reference.strata, strict=True):
        if len(rows := rows_by_name.get(name, np.arange(0))):
            found = movement(samples, values[rows], truth.units[rows])
            tables.append(
                pd.DataFrame({"label": names, "stratum": name, "higher": found.higher, "chance": found.chances})
            )
    table = pd.concat(tables, ignore_index=True)
    return table.assign(moved=holm(table["chance"].to_numpy()))
