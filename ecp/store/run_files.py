"""Runs on disk: JSON, memory-mapped .npy and safetensors. docs/architecture.md describes the format."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import numpy as np
from safetensors.numpy import load_file, save

from ecp import writing
from ecp.conformal.arrays import Floats, Params
from ecp.datasets.dataset import Box, Feature, Vocabulary
from ecp.errors import StorageError
from ecp.store import checksums, folders
from ecp.store.provenance import InputKind, Provenance
from ecp.store.records import from_json, to_json
from ecp.store.run import ArrayFiles, Member, Run, RunArrays
from ecp.store.saving import write_folder
from ecp.store.settings import Settings


class LazyScores(Sequence[Floats]):
    """The members' scores, read like a list. Each member's file is verified when it is first asked for."""

    def __init__(self, loaders: list[Callable[[], Floats]]) -> None:
        self._loaders = [cache(load) for load in loaders]

    def __len__(self) -> int:
        return len(self._loaders)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [load() for load in self._loaders[place]]
        return self._loaders[place]()

    def __iter__(self) -> Iterator[Floats]:
        return (load() for load in self._loaders)

    def __add__(self, other: Sequence[Floats]) -> list[Floats]:
        return [*self, *other]


def save_run(run: Run, folder: Path) -> None:
    """Stores the run as the folder. To replace a stored run, call it under `folders.claim`."""

    def fill(content: Path) -> None:
        groups = None if run.groups is None else run.groups.tolist()
        rows = {"ids": run.ids, "groups": groups, "metadata": run.metadata, "files": run.files}
        boxes = {row: [to_json(box) for box in own] for row, own in run.boxes.items()}
        folders.write_json(content / "rows.json", {**rows, "boxes": boxes, "readers": list(run.readers)})
        for place, answers in enumerate(run.readers.values()):
            np.save(content / f"reader-{place}.npy", np.ascontiguousarray(answers), allow_pickle=False)
        np.save(content / "labels.npy", run.labels, allow_pickle=False)
        for place, scores in enumerate(run.scores):
            np.save(content / f"scores-{place}.npy", np.ascontiguousarray(scores), allow_pickle=False)
        write_arrays(content, run.arrays.files())

    manifest = {
        "kind": "run",
        "uid": uuid4().hex,
        "vocabulary": to_json(run.vocabulary),
        "titles": run.titles,
        "members": [to_json(member) for member in run.members],
        "counts": run.counts,
        "default": to_json(run.default),
        "columns": [to_json(column) for column in run.columns],
        "encoders": run.encoders,
        "provenance": to_json(run.provenance),
    }
    origin = run.provenance.origin
    write_folder(folder, manifest, fill, origin.files if origin else ())


def open_run(name: str | Path) -> Run:
    """Opens a stored run.

    Args:
        name: a name that `ecp runs` shows, or the path of a folder.

    Returns:
        The run. Each member's scores are read and verified when they are first used.

    Examples:
        >>> open_run("yeast").vocabulary.ids[:2]
        ['Class1', 'Class2']
    """
    folder = folders.locate(name)
    manifest, content = folders.read(folder)
    if manifest["kind"] != "run":
        raise StorageError(f"{folder.name} is a predictor: it holds no cases to evaluate. Apply it with `ecp predict`.")
    with folders.reading(folder):
        expected = folders.stored_checksums(content)
        checksums.verify("rows.json", checksums.mapped(content / "rows.json"), expected["rows.json"])
        rows = folders.read_json(content / "rows.json")
        shape = (sum(manifest["counts"]), len(manifest["vocabulary"]["ids"]))
        if len(rows["ids"]) != shape[0]:
            raise StorageError("its rows do not fit its manifest.")
        names = [f"scores-{place}.npy" for place in range(len(manifest["members"]))]
        scores = LazyScores([_matrix_loader(content / name, expected[name], shape) for name in names])
        load_labels = _matrix_loader(content / "labels.npy", expected["labels.npy"], shape)
        reader_files = {name: f"reader-{place}.npy" for place, name in enumerate(rows.get("readers", []))}
        load_readers = {
            name: _matrix_loader(content / file, expected[file], shape) for name, file in reader_files.items()
        }
    labels = load_labels()
    readers = {name: load() for name, load in load_readers.items()}
    with folders.reading(folder):
        run = Run(
            name=folder.name,
            vocabulary=Vocabulary(**manifest["vocabulary"]),
            titles=manifest["titles"],
            members=[Member(**member) for member in manifest["members"]],
            scores=cast("list[Floats]", scores),
            labels=labels,
            counts=tuple(manifest["counts"]),
            ids=rows["ids"],
            default=from_json(Settings, manifest["default"]),
            groups=None if rows["groups"] is None else np.array(rows["groups"]),
            metadata=rows["metadata"],
            columns=[Feature(**column) for column in manifest["columns"]],
            encoders=manifest["encoders"],
            files=rows["files"],
            boxes={row: [Box(**box) for box in own] for row, own in rows.get("boxes", {}).items()},
            readers=readers,
            provenance=from_json(Provenance, manifest["provenance"]),
            arrays=RunArrays.of_files(read_arrays(content)),
            uid=manifest["uid"],
        )
        run.pick(run.default)
    return run


def listing() -> list[dict[str, Any]]:
    """Every stored run and predictor. One that cannot be opened is listed with the reason."""
    return [
        {"name": name, "embedded": folders.is_embedded(folder)} | _kind_and_summary(folder)
        for name, folder in folders.stored().items()
    ]


def is_imported(folder: Path) -> bool:
    """Whether a stored run was made from scores. It reads only the manifest."""
    return folders.read(folder)[0]["provenance"]["input_kind"] == InputKind.SCORES.value


def _kind_and_summary(folder: Path) -> dict[str, str]:
    try:
        manifest, _ = folders.read(folder)
        with folders.reading(folder):
            is_run = manifest["kind"] == "run"
            members = manifest["members" if is_run else "models"]
            summary = f"{len(members)} members, {len(manifest['vocabulary']['ids']):,} labels"
            if is_run:
                summary += f", {sum(manifest['counts']):,} cases"
    except StorageError as error:
        return {"kind": "unreadable", "summary": str(error)}
    return {"kind": manifest["kind"], "summary": summary}


def write_arrays(content: Path, arrays: ArrayFiles) -> None:
    """Writes one safetensors file for each name."""
    for name, load in arrays.items():
        tensors = {key: np.require(value, requirements="C") for key, value in load().items()}
        (content / f"{name}.safetensors").write_bytes(save(tensors))


def read_arrays(content: Path) -> ArrayFiles:
    """Returns, for each stored file of named arrays, a function that verifies and reads it."""
    expected = folders.stored_checksums(content)

    def load(name: str) -> Params:
        with folders.reading(content.parent):
            checksums.verify(name, checksums.mapped(content / name), expected[name])
            return load_file(content / name)

    return {Path(name).stem: partial(load, name) for name in sorted(expected) if name.endswith(".safetensors")}


def _matrix_loader(path: Path, checksum: str | None, shape: tuple[int, int]) -> Callable[[], Any]:
    """Returns a function that verifies a .npy file and gives its matrix, without a copy.

    The file is mapped now, so an open run keeps its scores if the stored one is replaced or deleted. Where a map
    would lock the file against that, it is read instead.
    """
    stored = np.frombuffer(path.read_bytes(), np.uint8) if writing.OPEN_FILES_ARE_LOCKED else checksums.mapped(path)

    def load() -> Any:
        with folders.reading(path.parent.parent):
            checksums.verify(path.name, stored, checksum)
            header = BytesIO(stored[:4096].tobytes())
            np.lib.format.read_magic(header)
            found, by_column, dtype = np.lib.format.read_array_header_1_0(header)
            if found != shape:
                raise StorageError(f"its file {path.name} does not fit its manifest.")
            matrix = stored[header.tell() :].view(dtype).reshape(shape, order="F" if by_column else "C")
        return matrix.astype(np.float32) if dtype == np.float16 else matrix

    return load
