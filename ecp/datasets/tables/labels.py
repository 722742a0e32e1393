"""Labels from a table: indicator columns, or one column of classes or joined names."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ecp.conformal.arrays import Bools, Floats, transposed
from ecp.datasets.column_names import PREFIXED_LABEL
from ecp.datasets.limits import check_size
from ecp.datasets.options import Options
from ecp.datasets.tables.label_cells import LabelCells, split_cells
from ecp.datasets.tables.sheet import Sheet
from ecp.errors import DataError, Setting, SettingError
from ecp.wording import count

MEANINGS = {"negative": 0.0, "positive": 1.0, "drop": np.nan}
"""What a blank or uncertain label can be taken for."""
TYPO_SHARE = 0.2
"""A column is one of yes and no while fewer than this share of its cells say something else."""
_RESULTS = {"positive": 1.0, "pos": 1.0, "present": 1.0, "negative": 0.0, "neg": 0.0, "absent": 0.0, "uncertain": -1.0}


@dataclass(frozen=True)
class TableLabels:
    """A table's (n, L) labels, their L ids, which of the n rows to keep, and notes on how they were read."""

    labels: Bools
    ids: list[str]
    keep: Bools
    notes: list[str] = field(default_factory=list)


def table_labels(sheet: Sheet, columns: list[str], options: Options) -> TableLabels:
    """Reads a table's label columns."""
    if holds_names(sheet, columns):
        found = _named_labels(sheet, columns[0], options)
    else:
        found = _indicator_labels(sheet, columns, options)
    if not found.keep.any():
        raise DataError(f"Every row of {sheet.source} has a blank or uncertain label, so none is left.")
    return found


def label_indicator(sheet: Sheet, column: str) -> Floats:
    """Reads a column as `Sheet.indicator` does, and also the words of a test result, such as `positive`."""
    values = sheet.indicator(column)
    if not np.isinf(values).any() or sheet.frame[column].dtype.kind in "biuf":
        return values
    results = sheet.text(column).str.casefold().map(_RESULTS).to_numpy(float, na_value=np.nan)
    return np.where(np.isnan(results), values, results)


def holds_names(sheet: Sheet, columns: list[str]) -> bool:
    """Whether the label columns are one column of classes or joined names, and not of yes and no."""
    if len(columns) > 1:
        return False
    [column] = columns
    other = np.isinf(label_indicator(sheet, column) if PREFIXED_LABEL.fullmatch(column) else sheet.indicator(column))
    if not other.any():
        return False
    filled = ~sheet.missing(column).to_numpy()
    class_codes = sheet.text(column)[other].str.fullmatch(r"\d+([\s,;|]+\d+)*").all()
    return bool(class_codes or other[filled].mean() > TYPO_SHARE)


def unknown_rows(cells: LabelCells, blank: str | None) -> Bools:
    """Returns the rows whose labels are not known. An empty cell has no labels, unless blanks are to be dropped."""
    if blank == "negative":
        return np.zeros_like(cells.marked)
    return cells.marked | cells.empty if blank else cells.marked


def _indicator_labels(sheet: Sheet, columns: list[str], options: Options) -> TableLabels:
    labels, keep = np.empty((len(columns), len(sheet.frame)), bool), np.ones(len(sheet.frame), bool)
    for place, column in enumerate(columns):
        values = label_indicator(sheet, column)
        if np.isinf(values).any():
            sheet.fail(column, np.isinf(values), "is not a label. Use 1 and 0, true and false, or yes and no.")
        uncertain = values == -1
        values = _resolve(sheet, column, values, np.isnan(values), "blank", options.blank)
        values = _resolve(sheet, column, values, uncertain, "uncertain", options.uncertain)
        labels[place] = values == 1
        keep &= ~np.isnan(values)
    return TableLabels(transposed(labels), columns, keep)


def _resolve(sheet: Sheet, column: str, values: Floats, unknown: Bools, setting: str, meaning: str | None) -> Floats:
    """Gives the `unknown` cells the meaning that the user chose with a setting. NaN drops a row."""
    if not unknown.any():
        return values
    if meaning is None:
        sheet.fail(column, unknown, "is neither yes nor no.", "Set {} to negative, positive or drop.", Setting(setting))
    if meaning not in MEANINGS:
        raise SettingError(f"Unknown meaning {meaning!r}.", "Set {} to negative, positive or drop.", Setting(setting))
    return np.where(unknown, MEANINGS[meaning], values)


def _named_labels(sheet: Sheet, column: str, options: Options) -> TableLabels:
    """Reads a column of classes or joined names. Spellings that differ only in letter case are one label."""
    cells = split_cells(sheet, column, options.separator)
    unknown = unknown_rows(cells, options.blank)
    if unknown.any() and options.blank != "drop":
        remedy = "Use {} if such a row has no labels, or {} if they are not known."
        sheet.fail(column, unknown, "names no label.", remedy, Setting("blank", "negative"), Setting("blank", "drop"))
    counts = Counter(name for names in cells.names for name in names)
    spelling = {name.casefold(): name for name, _ in reversed(counts.most_common())}
    if not spelling:
        raise DataError(f"{sheet.source}, column {column!r}: no row has a label.")
    check_size(f"The column {column!r} of {sheet.source}", len(cells.names), len(spelling))
    places = {folded: place for place, folded in enumerate(sorted(spelling))}
    labels = np.zeros((len(cells.names), len(places)), bool)
    rows = [row for row, names in enumerate(cells.names) for _ in names]
    labels[rows, [places[name.casefold()] for names in cells.names for name in names]] = True
    notes = [cells.note]
    if blanks := int(((cells.empty | cells.marked) & ~unknown).sum()):
        notes.append(f"Taken to have no labels, as their cell is blank: {count(blanks, 'row')}.")
    return TableLabels(labels, [spelling[folded] for folded in places], ~unknown, notes)
