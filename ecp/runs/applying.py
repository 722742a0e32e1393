"""A predictor's members at work on new images, tables or scores."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ecp.conformal.arrays import Floats
from ecp.conformal.inputs import read_scores
from ecp.conformal.stacking import log_odds
from ecp.conformal.words import some
from ecp.datasets.files import Files
from ecp.datasets.formats import read_sheet
from ecp.datasets.images import Source, Upload, model_input
from ecp.datasets.roles import id_column
from ecp.datasets.scores import read_score_files
from ecp.datasets.sheet import Sheet, key
from ecp.datasets.tables import encode, filled, row_ids
from ecp.models import features, learners, novelty
from ecp.progress import progress
from ecp.runs.plan import is_cnn, parts_of
from ecp.runs.prediction import Outputs
from ecp.runs.predictor import Predictor
from ecp.runs.run import feature_columns

IMAGES_AT_A_TIME = 512


def apply(predictor: Predictor, inputs: Sequence[Any], case_column: str | None = None) -> Outputs:
    if not inputs:
        raise ValueError("There is no input to predict for.")
    if not predictor.encoders and not predictor.columns:
        return _scores(predictor, inputs, case_column)
    if not predictor.has_weights:
        raise ValueError(
            f"{predictor.name} stores these members' scores but not their weights, so it cannot take new inputs."
        )
    if predictor.columns:
        return Outputs.joined([_table(predictor, table, case_column) for table in inputs])
    if case_column:
        raise ValueError("Images have no columns. Pass one case's images together, with --one-case.")
    names, sources = zip(*(found for given in inputs for found in _image_sources(given)), strict=True)
    starts = range(0, len(sources), IMAGES_AT_A_TIME)
    parts = [slice(start, start + IMAGES_AT_A_TIME) for start in starts]
    shown = progress(parts, "Predicting", unit="batch") if len(parts) > 1 else parts
    return Outputs.joined([_images(predictor, list(names[part]), sources[part]) for part in shown])


def heat_maps(predictor: Predictor, source: Source) -> Floats:
    """(L, 7, 7): how far each label's log-odds fall when a region is left out of the pooled features."""
    from ecp.models.encoders import GRID, encoder

    places = np.indices((GRID, GRID)).reshape(2, -1).T
    shares = 1 - 0.5 * np.exp(-np.square(places[:, None] - places).sum(axis=2) / 1.2)
    shares = np.vstack([np.ones(GRID**2), shares]).astype(np.float32)
    shares /= shares.sum(axis=1, keepdims=True)
    pixels = model_input(source)
    pooled = shares @ np.hstack([encoder(name).regions(pixels) for name in predictor.encoders])
    scores = [
        _network(predictor, m).score_regions(pixels, shares) if is_cnn(model) else _head(predictor, m, pooled)
        for m, model in enumerate(predictor.models)
    ]
    odds = np.mean([log_odds(member, np.zeros(2)) for member in scores], axis=0)
    return (odds[0] - odds[1:]).T.reshape(-1, GRID, GRID)


def _image_sources(given: Any) -> list[tuple[str, Source]]:
    if isinstance(given, Upload):
        return [(given.name, given)]
    if not isinstance(given, str | Path):
        raise ValueError(f"This predictor takes image files or folders, not a {type(given).__name__}.")
    path = Path(given).expanduser()
    if not path.is_dir():
        return [(str(given), path)]
    if not (names := Files(path).images):
        raise ValueError(f"The folder {given} holds no images.")
    return [(str(Path(given, name)), path / name) for name in names]


def _images(predictor: Predictor, names: list[str], sources: Sequence[Source]) -> Outputs:
    model_input(sources[0])  # a wrong file is named before the encoders load
    x = np.hstack([features.encode(sources, name) for name in predictor.encoders])
    scores = [
        _network(predictor, m).score(sources) if is_cnn(model) else _head(predictor, m, x)
        for m, model in enumerate(predictor.models)
    ]
    return Outputs(names, scores, cases=None, **novelty.coordinates(x, predictor.arrays["novelty"]()))


def _table(predictor: Predictor, table: Any, case_column: str | None) -> Outputs:
    wanted = [column.name for column in predictor.columns]
    if isinstance(table, str | Path):
        sheet = read_sheet(Path(table).expanduser())
    elif isinstance(table, pd.DataFrame):
        sheet = Sheet("The data frame", table.copy(deep=False))
    elif np.ndim(table) == 2 and np.shape(table)[1] == len(wanted):
        sheet = Sheet("The array", pd.DataFrame(table, columns=wanted))
    else:
        raise ValueError(f"This predictor takes a table with the {len(wanted):,} columns {some(wanted)}.")
    if sheet.names == [str(place) for place in range(len(wanted))]:  # a bare .npy file
        sheet.frame.columns = pd.Index(wanted)
    present, used = set(map(key, sheet.names)), set(map(key, wanted))
    if missing := [name for name in wanted if key(name) not in present]:
        raise ValueError(f"{sheet.source} lacks the feature column {some(missing)}.")
    x, column = encode(sheet, predictor.columns), id_column(sheet, among=[n for n in sheet.names if key(n) not in used])
    names = (
        [str(row) for row in table.index]
        if isinstance(table, pd.DataFrame) and not column
        else row_ids(sheet, column, unique=False)
    )
    return Outputs(
        names,
        [_head(predictor, m, x) for m in range(len(predictor.models))],
        **novelty.coordinates(x, predictor.arrays["novelty"]()),
        cases=filled(sheet, sheet.find(case_column), "case").tolist() if case_column else None,
    )


def _scores(predictor: Predictor, inputs: Sequence[Any], case_column: str | None) -> Outputs:
    """Files are matched to members by name. Where no name fits, their order must be that of the import."""
    labels, imported = predictor.vocabulary.ids, predictor.about["imported"]
    if all(isinstance(given, str | Path) for given in inputs):
        found = read_score_files([Path(given).expanduser() for given in inputs], labels, case_column)
        members, ids, cases = found.members, found.ids, found.cases
    else:
        given = read_scores(inputs[0] if len(inputs) == 1 else list(inputs), labels)
        members, ids, cases = (
            {f"{m}": scores for m, scores in enumerate(given.members)},
            (given.ids and list(map(str, given.ids))) or None,
            None,
        )
    named = [[name for name in members if key(model) in key(name)] for model in predictor.models]
    if all(model in members for model in predictor.models):
        scores = [members[model] for model in predictor.models]
    elif all(len(names) == 1 for names in named) and len({names[0] for names in named}) == len(named):
        scores = [members[names[0]] for names in named]
    elif len(members) == len(imported) and all(
        not names or list(members)[imported.index(model)] in names
        for model, names in zip(predictor.models, named, strict=True)
    ):
        scores = [list(members.values())[imported.index(model)] for model in predictor.models]
    else:
        raise ValueError(
            f"{predictor.name} needs the scores of {some(imported, 10)}, in that order or by name; "
            f"these are {some(list(members), 10)}."
        )
    return Outputs([str(row) for row in ids or range(len(scores[0]))], scores, cases=cases)


def _head(predictor: Predictor, member: int, x: Floats) -> Floats:
    model = predictor.models[member]
    columns = feature_columns(model, predictor.encoders, predictor.about["joined"])
    return learners.score(parts_of(model)[0], predictor.arrays[f"member-{member}"](), x[:, columns])


@lru_cache(maxsize=10)
def _network(predictor: Predictor, member: int) -> Any:
    from ecp.models.cnn import Network

    return Network.restore(parts_of(predictor.models[member])[1], predictor.arrays[f"member-{member}"]())
