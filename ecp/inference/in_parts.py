"""Answers long files of scores a part at a time, so that the memory needed does not grow with them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ecp.conformal.inputs import check_alpha
from ecp.datasets.column_names import named_like
from ecp.datasets.scores.file_names import absolute, member_names, shortest_paths
from ecp.datasets.scores.score_columns import MODEL_WORDS
from ecp.datasets.tables.delimited_parts import IrregularFileError, RegularFile
from ecp.datasets.tables.sheet import Sheet
from ecp.errors import EcpError
from ecp.inference.prediction import Outputs, Prediction
from ecp.inference.predictor import Predictor

CELLS_A_PART = 1 << 19
FEWEST_ROWS_A_PART = 1000
SMALLEST_FILE = 1 << 22
"""Bytes. Smaller files are read whole."""


class ScoreFilesInParts:
    """Members' score files whose rows can be answered part by part, just as they would be all together.

    That takes regular files with a row for each case, and either no key, or one that tells all rows apart and stands in
    the same order in every file. Any others raise IrregularFileError here, before anything is answered.
    """

    def __init__(self, predictor: Predictor, inputs: Sequence[str]) -> None:
        paths = [absolute(Path(given)) for given in inputs]
        if not all(path.is_file() and path.stat().st_size >= SMALLEST_FILE for path in paths):
            raise IrregularFileError
        self._predictor, self._names = predictor, member_names(paths)
        most_rows = max(FEWEST_ROWS_A_PART, CELLS_A_PART // len(predictor.vocabulary.ids))
        sources = [source.as_posix() for source in shortest_paths(paths)]
        try:
            self._files = [RegularFile.open(*file, FEWEST_ROWS_A_PART) for file in zip(paths, sources, strict=True)]
            self._key = self._naming_column()
            self.count = self._count_rows(most_rows)
        except EcpError:
            raise IrregularFileError from None
        ends = np.linspace(0, self.count, math.ceil(self.count / most_rows) + 1, dtype=int)
        self._sizes = np.diff(ends).tolist()

    def predictions(self, alpha: float | None, guarantee: str | None, within: str | None) -> Iterator[Prediction]:
        """Yields each part's answers. The arguments are those of `Predictor.predict`."""
        alpha = self._predictor.alpha if alpha is None else check_alpha(alpha)
        first = 0
        for sheets in zip(*(file.parts(self._sizes) for file in self._files), strict=True):
            places = range(first, first + len(sheets[0].frame))
            first = places.stop
            names = sheets[0].text(self._key).tolist() if self._key else list(map(str, places))
            yield self._predictor.decide(replace(self._scored(sheets), names=names), alpha, guarantee, within=within)

    def _scored(self, sheets: Sequence[Sheet]) -> Outputs:
        by_member = dict(zip(self._names, sheets, strict=True))
        return self._predictor.scorer.score([by_member], None, self._predictor.default.within)

    def _naming_column(self) -> str | None:
        """The column that names the first rows' answers, or None where the files hold nothing but scores."""
        heads = [file.head for file in self._files]
        if len(set(self._names)) < len(heads) or any(named_like(head.names, MODEL_WORDS) for head in heads):
            raise IrregularFileError
        outputs = self._scored(heads)
        keys = outputs.keyed_rows().keys
        naming = next((key.name for key in keys if key.values is outputs.names), None)
        if keys and not naming:
            raise IrregularFileError
        return naming

    def _count_rows(self, at_a_time: int) -> int:
        """Goes through the files once, to see that they are regular and that their keys agree."""
        first, *others = self._files
        keys = first.fingerprints(self._key, at_a_time)
        if not all(np.array_equal(keys, other.fingerprints(self._key, at_a_time)) for other in others):
            raise IrregularFileError
        keys.sort()
        if self._key and (keys[1:] == keys[:-1]).any():
            raise IrregularFileError
        return len(keys)
