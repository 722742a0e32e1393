"""A batch of cases from a site: scored by a predictor's members, and joined to their patients, strata and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ecp.conformal.arrays import Bools, Ints
from ecp.conformal.row_matching import Rows
from ecp.conformal.truth import Truth
from ecp.datasets.column_names import key
from ecp.datasets.dataset import Dataset
from ecp.datasets.grouping import join_rows
from ecp.datasets.known_labels import KnownLabels, LabelsLike, read_known_labels
from ecp.datasets.options import FileForm, Options
from ecp.errors import DataError
from ecp.inference.image_inputs import named_images
from ecp.inference.new_groups import with_groups_of_files, with_groups_of_inputs
from ecp.inference.new_strata import WithinLike, named_strata
from ecp.inference.prediction import Input, Outputs
from ecp.inference.predictor import Predictor
from ecp.inference.scorer import Scorer
from ecp.store.provenance import InputKind
from ecp.wording import count


@dataclass(frozen=True)
class Batch:
    """New cases that the predictor has scored. Their strata may be new to it."""

    outputs: Outputs
    truth: Truth
    """Each input's group and stratum, and the labels of those that are `labelled`."""
    labelled: Ints
    unit: str
    """What counts once: "case", "patient" or "group"."""
    notes: list[str]


def read_batch(
    predictor: Predictor, inputs: Sequence[Input], labels: LabelsLike | None, options: Options, within: WithinLike
) -> Batch:
    """Scores the inputs and matches any labels to them. Inputs that the predictor refuses are left out."""
    column, are_images = predictor.default.within, predictor.scorer.input_kind is InputKind.IMAGE
    outputs = _scored(predictor.scorer, inputs, column, options)
    rows = outputs.keyed_rows()
    cases = Dataset("inputs", outputs.names, np.zeros(outputs.scores[0].shape, bool), predictor.vocabulary)
    labelled = np.zeros(rows.count, bool)
    if labels is not None:
        kept = replace(options, metadata=(), group=options.group if not rows.find(options.group or "") else None)
        named = outputs.names if are_images else rows
        known = read_known_labels(labels, named, predictor.vocabulary, kept, predictor.scorer.file_form)
        cases, outputs = _with_labels(cases, known), _with_strata_of_labels(outputs, known, column)
        labelled[known.inputs] = True
    cases = with_groups_of_inputs(cases, rows, options, required=labels is None)
    if are_images:
        images = named_images(inputs)
        cases = with_groups_of_files(cases, [source for _, source in images], options)
    notes = [*outputs.notes, *cases.notes]
    if cases.unit == "case" and (unit := predictor.assumptions.unit) != "case":
        notes.append(
            f"It was calibrated by {unit}, but no two inputs are known to share one, so each counts as its own. "
            "If some do, name their column as the group: otherwise chance may pass for a shift or a shortfall."
        )
    usable = _not_refused(predictor.scorer, outputs, labelled)
    if not usable.all():
        notes.append(f"Left out, as the predictor refuses them: {count(int((~usable).sum()), 'input')}.")
    if column and within is None and labelled.any():  # the label table may be all that names the strata
        unplaced = usable & ~labelled & np.array([cell is None for cell in outputs.strata or [None] * rows.count])
        if unplaced.any():
            notes.append(f"Left out, with neither labels nor {column!r}: {count(int(unplaced.sum()), 'input')}.")
        usable &= ~unplaced
    passed = np.flatnonzero(usable)
    strata = named_strata(column, predictor.strata, outputs, within, passed)
    truth = replace(Truth(cases.labels, cases.groups).take(passed), strata=strata)
    return Batch(outputs.take(passed), truth, np.flatnonzero(labelled[passed]), cases.unit, notes)


def _scored(scorer: Scorer, inputs: Sequence[Input], stratum_column: str | None, options: Options) -> Outputs:
    """Scores the inputs, read as the options say. Several tables keep the keys that they all have."""
    if scorer.input_kind is InputKind.IMAGE:
        return scorer.score(inputs, None, stratum_column)
    scorer = replace(scorer, file_form=FileForm.of(scorer.file_form.fill(options)))
    if scorer.input_kind is InputKind.SCORES or len(inputs) < 2:
        return scorer.score(inputs, None, stratum_column)
    parts = [scorer.score([table], None, stratum_column) for table in inputs]
    outputs, tables, keys = Outputs.joined(parts), [part.keyed_rows() for part in parts], []
    for first in tables[0].keys:
        columns = [found for table in tables if (found := table.find(first.name))]
        if len(columns) == len(tables):
            keys.append(replace(first, values=[value for found in columns for value in found.values]))
    return replace(outputs, rows=lambda: Rows("the inputs", len(outputs.names), keys))


def _not_refused(scorer: Scorer, outputs: Outputs, labelled: Bools) -> Bools:
    """Returns which inputs passed the gate. Some must have, and of any that are labelled too."""
    passed = np.ones(len(labelled), bool) if outputs.refused is None else ~outputs.refused
    if not passed.any():
        raise DataError(f"Every input was refused. {scorer.refusal}")
    if labelled.any() and not labelled[passed].any():
        raise DataError(f"Every input that has labels was refused. {scorer.refusal}")
    return passed


def _with_labels(cases: Dataset, known: KnownLabels) -> Dataset:
    found, labels, groups = known.dataset, cases.labels.copy(), np.full(len(cases.ids), -1)
    labels[known.inputs], groups[known.inputs] = found.labels, found.units
    note = f"Rows of one {found.unit} in {found.name} count once."
    return join_rows(replace(cases, labels=labels, notes=found.notes), groups, found.unit, note)


def _with_strata_of_labels(outputs: Outputs, known: KnownLabels, column: str | None) -> Outputs:
    """Takes each input's stratum from the label table, where the input has none of its own."""
    columns = {key(name): cells for name, cells in known.dataset.metadata.items()}
    if column is None or key(column) not in columns:
        return outputs
    cells = list(outputs.strata or [None] * len(outputs.names))
    for place, cell in zip(known.inputs.tolist(), columns[key(column)], strict=True):
        cells[place] = cells[place] or cell
    return replace(outputs, strata=cells)
