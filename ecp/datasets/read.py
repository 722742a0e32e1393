"""The one way in: a path to a Dataset."""

from pathlib import Path

from ecp.datasets.arff import read_arff
from ecp.datasets.dataset import Dataset
from ecp.datasets.delimited import read_delimited
from ecp.datasets.roles import Options
from ecp.datasets.sheet import Sheet
from ecp.datasets.tables import table_dataset


def read_dataset(path: str | Path, options: Options = Options()) -> Dataset:
    path = Path(path)
    sheet, declared = read_sheet(path)
    return table_dataset(path.stem, sheet, options, declared)


def read_sheet(path: Path) -> tuple[Sheet, list[str]]:
    """A table, and the label columns that its format declares."""
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    return read_arff(path) if path.suffix.lower() == ".arff" else (read_delimited(path), [])
