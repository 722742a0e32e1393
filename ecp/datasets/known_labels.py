"""The true labels of a predictor's new inputs, matched to those inputs and to the labels that it knows."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ecp.conformal.arrays import Ints, transposed
from ecp.conformal.row_matching import UNMATCHED, Kind, Rows, match_rows
from ecp.datasets.chest_xray14 import as_chest_xray14, is_label_table
from ecp.datasets.column_names import key
from ecp.datasets.dataset import Dataset, Vocabulary
from ecp.datasets.grouping import join_patients, patient_in_path
from ecp.datasets.images.image_keys import named_as_in_table
from ecp.datasets.options import FileForm, Options
from ecp.datasets.scores.keys import SAMPLE, keyed_rows
from ecp.datasets.scores.labelled_scores import label_columns, repeated_key
from ecp.datasets.tables.formats import read_later_sheet
from ecp.datasets.tables.label_rows import one_row_per_case
from ecp.datasets.tables.sheet import Sheet, frame_sheet
from ecp.datasets.tables.table_dataset import table_dataset
from ecp.errors import DataError, MatchError, Setting
from ecp.wording import count, some

LabelsLike = str | Path | pd.DataFrame
_PLACE = "place among the inputs"


@dataclass(frozen=True)
class KnownLabels:
    """The inputs that have labels."""

    dataset: Dataset
    """Their labels in the predictor's order, with any groups and metadata. Its notes say how they were matched."""
    inputs: Ints
    """Each row's place among the inputs."""


def read_known_labels(
    labels: LabelsLike, inputs: Rows | list[str], vocabulary: Vocabulary, options: Options, earlier: FileForm
) -> KnownLabels:
    """Reads a table of labels for some or all of the inputs. It may have further rows and labels.

    The inputs are the rows of a table, or the paths of images. Where the options say nothing, it is read as the
    `earlier` files were.
    """
    sheet = _sheet(labels, options, earlier)
    options = earlier.fill(options)
    columns = _columns(sheet, vocabulary, options)
    id_column, by_position = options.id, (options.id or "").casefold() == "none"
    if isinstance(inputs, list) and by_position:
        inputs = Rows("the inputs", len(inputs))
    elif isinstance(inputs, list):
        inputs = named_as_in_table(inputs, keyed_rows(sheet, without=columns), options.image or options.id)
        id_column = inputs.keys[0].name
    if not by_position:
        sheet = _rows_naming_inputs(sheet, columns, inputs)
    merging: list[str] = []
    if case_column := repeated_key(sheet, columns, inputs, id_column):
        sheet, merging = one_row_per_case(sheet, case_column, columns, options)
    rows = keyed_rows(sheet, without=columns)
    match = match_rows(rows, inputs, id_column)
    labelled = np.flatnonzero(match.places != UNMATCHED)
    if not labelled.size:
        raise MatchError(f"Matched {match.how}, {sheet.source} has no row for any of the inputs.")
    places = np.full(rows.count, UNMATCHED)
    places[match.places[labelled]] = labelled
    frame = pd.concat([sheet.frame, pd.Series(places, sheet.frame.index, name=_PLACE)], axis=1)
    numbered = replace(sheet, frame=frame).take(places != UNMATCHED)
    chosen = replace(options, labels=tuple(columns), id=_PLACE, split="none")
    dataset = table_dataset(sheet.source, numbered, chosen, features=False)
    if is_label_table(sheet):
        dataset = as_chest_xray14(dataset, options.metadata)
    notes = [
        f"{count(len(dataset.ids), 'input')} of {inputs.count:,} got labels from {sheet.source}, {match.how}.",
        *sheet.notes,
        *merging,
    ]
    if unlisted := inputs.count - len(labelled):
        notes.append(f"{sheet.source} has no row for {count(unlisted, 'input')}: those are unlabelled, not normal.")
    if dropped := len(labelled) - len(dataset.ids):
        notes.append(f"Unlabelled, as a label is blank or uncertain: {count(dropped, 'input')}.")
    own_places = np.array(dataset.ids, np.intp)
    if match.wanted and options.finds_patients:
        paths = [match.wanted.values[row] for row in match.places[own_places]]
        dataset = join_patients(dataset, list(map(patient_in_path, paths)), repr(match.wanted.name))
    return KnownLabels(_in_vocabulary(replace(dataset, notes=notes), vocabulary), own_places)


def _rows_naming_inputs(sheet: Sheet, columns: list[str], inputs: Rows) -> Sheet:
    """Returns the rows that have an input's id, so that a table may be mostly of other cases.

    Only text counts, since any two columns of whole numbers overlap. A table without such rows stays whole.
    """
    ids = [own for own in inputs.keys if own.identifies and not own.numeric and own.kind <= Kind.REFERENCE]
    named = {value for own in ids for value in own.values}
    naming = np.zeros(len(sheet.frame), bool)
    for name in sheet.names:
        if name not in columns:
            naming |= sheet.text(name).isin(named).to_numpy()
    return sheet.take(naming) if naming.any() else sheet


def _sheet(labels: LabelsLike, options: Options, earlier: FileForm) -> Sheet:
    if isinstance(labels, pd.DataFrame):
        return frame_sheet("the labels' data frame", labels)
    if isinstance(labels, str | Path):
        return read_later_sheet(Path(labels).expanduser(), earlier, options)
    raise DataError(f"The labels must be a file or a data frame with the labels' names, not a {type(labels).__name__}.")


def _places_by_spelling(vocabulary: Vocabulary) -> dict[str, int]:
    """Each label's place under its id and its title, as they stand and without case or punctuation."""
    spellings = [vocabulary.titles, vocabulary.ids]
    loose = {key(name): place for names in spellings for place, name in enumerate(names)}
    return loose | {name: place for names in spellings for place, name in enumerate(names)}


def _place(name: str, places: dict[str, int]) -> int | None:
    return places.get(name, places.get(key(name)))


def _columns(sheet: Sheet, vocabulary: Vocabulary, options: Options) -> list[str]:
    """One column of joined names, or a column for each label. A label without its column is unknown, not absent."""
    places = _places_by_spelling(vocabulary)
    columns = [name for name in sheet.names if _place(name, places) is not None]
    if options.labels:
        columns = label_columns(sheet, options)
    elif not columns:
        columns = _column_of_classes(sheet, places) or label_columns(sheet, options)
    found = {_place(name, places) for name in columns}
    missing = [title for place, title in enumerate(vocabulary.titles) if place not in found]
    if missing and (len(columns) > 1 or found != {None}):
        raise MatchError(
            f"{sheet.source} has no column for the label {some(missing)}, which the predictor answers for."
        )
    return columns


def _column_of_classes(sheet: Sheet, places: dict[str, int]) -> list[str]:
    """Returns the one column whose every cell is a label's name, if there is just one. Numbers may be anything."""
    head = sheet.take(slice(SAMPLE))
    found = [
        name
        for name in sheet.names
        if all(not key(cell).isdecimal() and _place(cell, places) is not None for cell in head.text(name).unique())
    ]
    return found if len(found) == 1 else []


def _in_vocabulary(dataset: Dataset, vocabulary: Vocabulary) -> Dataset:
    places, unknown = _places_by_spelling(vocabulary), []
    by_label = np.zeros((len(vocabulary.ids), len(dataset.ids)), bool)
    for name, column in zip(dataset.vocabulary.ids, transposed(dataset.labels), strict=True):
        if (place := _place(name, places)) is None:
            unknown.append(name)
        else:
            by_label[place] |= column
    if len(unknown) == len(dataset.vocabulary.ids):
        raise MatchError(
            f"{dataset.name} has the labels {some(unknown)}, but the predictor knows {some(vocabulary.ids)}.",
            "Use its names, or name the right column with {}.",
            Setting("label_columns"),
        )
    notes = [f"Left out, as the predictor has no such label: {some(unknown, 20)}."] if unknown else []
    unseen = [title for title, column in zip(vocabulary.titles, by_label, strict=True) if not column.any()]
    if unknown and unseen:
        notes.append(f"No input has the label {some(unseen, 20)}. If the table has another name for it, rename that.")
    return replace(dataset, labels=transposed(by_label), vocabulary=vocabulary, notes=[*dataset.notes, *notes])
