"""Imported members' scores for new cases, matched to a predictor's members and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ecp.conformal.inputs import read_scores
from ecp.conformal.matching import Alignment, Scored, Wanted, align
from ecp.conformal.row_matching import UNMATCHED, Kind, Rows, match_rows
from ecp.datasets.options import Options
from ecp.datasets.scores.score_files import ScoreFiles, read_score_file, read_score_files, table_scores
from ecp.datasets.tables.sheet import FRAME_INDEX, Sheet, frame_sheet
from ecp.errors import DataError, MatchError
from ecp.inference.prediction import Outputs
from ecp.wording import some


def read_new_scores(
    inputs: Sequence[Any],
    labels: list[str],
    models: list[str],
    imported: list[str],
    case_column: str | None,
    stratum_column: str | None = None,
    options: Options | None = None,
) -> Outputs:
    """The scores of `models`, from files, arrays, data frames or a dict of them by member.

    Members go by name. Those without names must be all the `imported` ones, in that order.
    """
    given = _read(inputs, labels, options)
    found = align(given.members, Wanted(labels, members=models, imported=imported))
    names, naming = _row_names(found, _index_names(inputs))
    notes = [*found.report, *given.notes, naming]
    if given.unused:
        notes.append(f"Left out, as the predictor has no such label: {some(list(dict.fromkeys(given.unused)))}.")
    cases = None if case_column is None else _cases(found, case_column)
    strata = _strata(given, found.rows, stratum_column) if stratum_column else None
    return Outputs(
        names, list(found.members.values()), cases=cases, notes=notes, strata=strata, rows=lambda: found.rows
    )


def _strata(given: ScoreFiles, rows: Rows, column: str) -> list[str] | None:
    """Each row's cell in the column, from whichever tables have it. They must agree."""
    cells: dict[int, str] = {}
    for table in {id(member.rows): member.rows for member in given.members}.values():
        if (key := table.find(column)) is None:
            continue
        for place, cell in zip(match_rows(rows, table, None).places.tolist(), key.values, strict=True):
            known = cells.get(place, "")
            if place != UNMATCHED and known and cell and known.casefold() != cell.casefold():
                raise MatchError(f"{table.source} has {cell!r} in {key.name!r}, where another table has {known!r}.")
            cells[place] = known or cell
    return [cells.get(place, "") for place in range(rows.count)] if cells else None


def _read(inputs: Sequence[Any], labels: list[str], options: Options | None) -> ScoreFiles:
    if len(inputs) == 1 and isinstance(inputs[0], list | tuple) and any(map(_has_names, inputs[0])):
        inputs = inputs[0]
    if len(inputs) == 1 and isinstance(inputs[0], Mapping):
        if not inputs[0]:
            raise DataError("There is no input to predict for.")
        return ScoreFiles.joined(
            [(str(name), _one(value, str(name), labels, options)) for name, value in inputs[0].items()]
        )
    paths = [Path(given).expanduser() for given in inputs if isinstance(given, str | Path)]
    if len(paths) == len(inputs):
        return read_score_files(paths, labels, options=options)
    if paths:
        raise DataError("Give either files or arrays. To mix them, pass a dict of each member's name to its scores.")
    if not any(map(_has_names, inputs)):
        return _arrays(inputs[0] if len(inputs) == 1 else list(inputs), "the array", labels)
    parts = [
        (f"input {place}", _one(value, f"input {place}", labels, options)) for place, value in enumerate(inputs, 1)
    ]
    named = any(member.name and member.named for _, part in parts for member in part.members)
    given = ScoreFiles.joined(parts)
    return replace(given, members=[replace(member, named=named) for member in given.members])


def _has_names(value: object) -> bool:
    return isinstance(value, str | Path | pd.DataFrame)


def _one(value: Any, source: str, labels: list[str], options: Options | None) -> ScoreFiles:
    """The members in one file, sheet, data frame or array."""
    if isinstance(value, str | Path):
        return read_score_file(Path(value).expanduser(), labels, Path(value).name, options)
    if isinstance(value, Sheet):
        return table_scores(value, labels)
    if isinstance(value, pd.DataFrame):
        return table_scores(frame_sheet(source, value), labels)
    found = _arrays(value, source, labels)
    if len(found.members) > 1:
        return found
    return ScoreFiles([replace(found.members[0], name="", named=True)])


def _arrays(value: Any, source: str, labels: list[str]) -> ScoreFiles:
    if len(labels) == 1 and getattr(value, "ndim", None) == 1:
        value = np.asarray(value)[:, None]
    members = read_scores(value, labels).members
    rows = Rows(source, len(members[0]))
    return ScoreFiles([Scored(str(place), scores, rows, named=False) for place, scores in enumerate(members, 1)])


def _index_names(given: Any) -> list[str]:
    """The names of the indexes of the data frames among the inputs."""
    if isinstance(given, pd.DataFrame):
        return [str(name) for name in given.index.names if name is not None]
    parts = list(given.values()) if isinstance(given, Mapping) else given
    if not isinstance(parts, list | tuple):
        return []
    return [name for part in parts for name in _index_names(part)]


def _row_names(found: Alignment, indexes: list[str]) -> tuple[list[str], str]:
    """A name by which each answer can be traced to its row, and a sentence on where the names come from."""
    rows = found.rows
    identifying = [key for key in rows.keys if key.identifies]
    texts = [key for key in identifying if not key.numeric]
    numbers = [key for key in identifying if key.kind == Kind.OTHER and (key is found.key or key.name in indexes)]
    shared = [key for key in rows.keys if key.kind <= Kind.REFERENCE and not key.identifies]
    own = rows.id if rows.has_ids else next(iter([*texts, *numbers]), None)
    if own is None and shared and (rows.id is None or rows.id.kind == Kind.ROW_NUMBERS or rows.id.name == FRAME_INDEX):
        names = [f"{value} #{place}" for place, value in enumerate(shared[0].values)]
        return names, f"Answers are named by {shared[0].name!r} and their place in {rows.source}, counted from 0."
    if own := own or rows.id:
        return own.values, f"Answers are named by {own.name!r}."
    if rows.lines:
        return [f"row {line}" for line in rows.lines], f"Answers are named by their row in {rows.source}."
    return list(map(str, range(rows.count))), f"Answers are named by their place in {rows.source}, counted from 0."


def _cases(found: Alignment, column: str) -> list[str]:
    """Each row's case, from the table that the other members' rows were matched to."""
    if (key := found.rows.find(column)) is None:
        others = [other.name for other in found.rows.keys if other.name != FRAME_INDEX]
        hint = f"Beside its scores it has {some(others)}." if others else "Give one case name for each row instead."
        raise DataError(f"{found.rows.source} has no column {column!r} to take cases from. {hint}")
    if "" in key.values:
        raise DataError(f"{found.rows.source}: the column {key.name!r} has an empty cell, so a row has no case.")
    return key.values
