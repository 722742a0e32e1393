"""A predictor's answers on their way to a file. Long files of scores are answered while they are written."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from ecp.evaluation.statement import Statement
from ecp.inference.cases import CasesLike
from ecp.inference.predictor import Predictor
from ecp.store.provenance import InputKind


@dataclass(frozen=True)
class WritableAnswers:
    """How many answers there are, what they promise, how their inputs were read, and a way to go through them."""

    count: int
    statement: Statement
    notes: list[str]
    tables: Callable[[], Iterator[pa.Table]]
    """As `Prediction.tables`."""

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        inputs: Sequence[str],
        alpha: float | None,
        guarantee: str | None,
        cases: CasesLike,
        within: str | None,
    ) -> "WritableAnswers":
        """Takes the arguments of `Predictor.predict`, and gives the same answers."""
        if predictor.scorer.input_kind is InputKind.SCORES and not cases:
            from ecp.inference.in_parts import IrregularFileError, ScoreFilesInParts  # table readers are slow to load

            with suppress(IrregularFileError):
                files = ScoreFilesInParts(predictor, inputs)
                first = next(files.predictions(alpha, guarantee, within))

                def tables() -> Iterator[pa.Table]:
                    return (table for part in files.predictions(alpha, guarantee, within) for table in part.tables())

                return cls(files.count, first.statement, first.notes, lambda: _one_ahead(tables()))
        whole = predictor.predict(*inputs, alpha=alpha, guarantee=guarantee, cases=cases, within=within)
        return cls(len(whole.inputs), whole.statement, whole.notes, whole.tables)


def _one_ahead(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Yields the tables, and makes the next on a thread while one is written. Arrow and NumPy release the GIL."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, tables, None)
        while (table := coming.result()) is not None:
            coming = pool.submit(next, tables, None)
            yield table
