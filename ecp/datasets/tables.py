"""A table of features and labels as a Dataset."""

import numpy as np
import pandas as pd

from ecp.conformal.arrays import Bools, Floats, Ints
from ecp.conformal.words import some
from ecp.datasets.dataset import PARTS, Dataset, Feature, Vocabulary, check_size
from ecp.datasets.labels import table_labels
from ecp.datasets.roles import Options, Roles, assign_roles
from ecp.datasets.sheet import Sheet

MAX_CATEGORIES = 200


def table_dataset(name: str, sheet: Sheet, options: Options, features: bool = True) -> Dataset:
    """Without `features`, as in the label file of images or scores, every other column is metadata."""
    roles = assign_roles(sheet, options, features)
    labels, label_ids, keep = table_labels(sheet, roles.labels, options)
    ids = row_ids(sheet, roles.id)
    notes = _notes(roles)
    if not keep.all():
        notes.append(f"{(~keep).sum():,} rows with a blank or uncertain label are dropped.")
        sheet = sheet.take(keep)
    found = {column: _feature(sheet, column) if features else None for column in roles.rest}
    for column in _restating(sheet, [f.name for f in found.values() if f and f.categories], labels[keep]):
        found[column] = None
        notes.append(f"The labels alone decide {column!r}, so as a feature it would give them away.")
    columns = [feature for feature in found.values() if feature]
    if features and not columns:
        raise ValueError(f"{sheet.source} has no feature columns beside its labels. For images, pass their folder.")
    metadata = [*roles.metadata, *(column for column, feature in found.items() if not feature)]
    if metadata:
        notes.append(f"Kept as metadata, not as features: {some(metadata, 12)}.")
    categorical = [feature.name for feature in columns if feature.categories]
    if categorical:
        notes.append(f"Read as categories: {some(categorical, 12)}.")
    return Dataset(
        name,
        [row for row, kept in zip(ids, keep, strict=True) if kept],
        labels[keep],
        Vocabulary.plain(label_ids),
        encode(sheet, columns) if features else None,
        columns,
        groups=pd.factorize(filled(sheet, roles.group, "group").str.casefold())[0] if roles.group else None,
        parts=_parts(sheet, roles.split) if roles.split else None,
        metadata={column: sheet.text(column).tolist() for column in [*metadata, *categorical[:12]]},
        notes=notes,
    )


def row_ids(sheet: Sheet, column: str | None, unique: bool = True) -> list[str]:
    """The column's values, or without one the rows' places, counted from 0."""
    if column is None:
        return [str(place) for place in range(len(sheet.frame))]
    ids = filled(sheet, column, "id")
    if unique and (repeated := ids.duplicated()).any():
        sheet.fail(column, repeated, f"is repeated. If rows share it on purpose, pass --group {column!r} --id none.")
    return ids.tolist()


def encode(sheet: Sheet, features: list[Feature]) -> Floats:
    """The (n, d) matrix of these features. A category that is not listed sets none of its indicators."""
    widths = [len(feature.categories or [0]) for feature in features]
    check_size(sheet.source, len(sheet.frame), sum(widths))
    matrix = np.empty((len(sheet.frame), sum(widths)), np.float32, order="F")
    for feature, end, width in zip(features, np.cumsum(widths), widths, strict=True):
        column = sheet.find(feature.name)
        if feature.categories:
            codes = pd.Index(feature.categories).get_indexer(pd.Index(sheet.text(column).str.casefold()))
            matrix[:, end - width : end] = codes[:, None] == np.arange(width)
        else:
            matrix[:, end - 1] = sheet.numbers(column)
    return np.ascontiguousarray(matrix)


def _feature(sheet: Sheet, column: str) -> Feature | None:
    """None for free text, such as names, dates and notes."""
    if column in sheet.categories:
        return Feature(column, sorted({value.casefold() for value in sheet.categories[column]}))
    numbers, other = sheet.try_numbers(column)
    if np.isfinite(numbers).sum() >= other.sum():
        return Feature(column) if np.isfinite(numbers).any() else None  # `encode` names any stray text
    values = sheet.text(column)[~sheet.missing(column)].str.casefold().unique()
    return Feature(column, sorted(values)) if len(values) <= min(MAX_CATEGORIES, max(3, len(other) / 4)) else None


def _restating(sheet: Sheet, columns: list[str], labels: Bools) -> list[str]:
    """The columns that follow from the labels without exception, as a genus does from the species."""
    if not columns:
        return []
    kinds, distinct = pd.factorize(np.array([row.tobytes() for row in np.packbits(labels, axis=1)], object))
    if len(distinct) > len(labels) / 10:
        return []
    values = {column: sheet.text(column) for column in columns if column not in sheet.categories}
    return [c for c, text in values.items() if text.nunique() > 1 and text.groupby(kinds).nunique().max() == 1]


def filled(sheet: Sheet, column: str, role: str) -> pd.Series:
    text = sheet.text(column)
    if (text == "").any():
        way_out = f", or pass --{role} none" * (role in ("id", "group"))
        sheet.fail(column, text == "", f"leaves its row with no {role}. Fill it in{way_out}.")
    return text


def _parts(sheet: Sheet, column: str) -> Ints:
    parts = sheet.text(column).str.casefold().map(PARTS)
    if parts.isna().any():
        sheet.fail(column, parts.isna(), "is not train, validation or test. Pass --split none for a random split.")
    return parts.to_numpy(int)


def _notes(roles: Roles) -> list[str]:
    sentences = {
        roles.id: "Row ids come from {!r}.",
        roles.group: "Rows that share {!r} stay on one side of every split, and count as one case.",
        roles.split: "The split follows {!r}; the guarantee needs its held-out parts to be alike.",
    }
    return [sentence.format(column) for column, sentence in sentences.items() if column]
