"""Runs on disk: JSON, memory-mapped .npy and safetensors. docs/architecture.md describes the format."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from safetensors.numpy import load_file, save

from ecp.conformal.arrays import Params
from ecp.datasets.dataset import Feature, Vocabulary
from ecp.runs import folders
from ecp.runs.run import Member, Run
from ecp.runs.settings import Settings


def save_run(run: Run, folder: Path) -> None:
    """Call under `folders.claim`."""

    def fill(content: Path) -> None:
        groups = None if run.groups is None else run.groups.tolist()
        rows = {"ids": run.ids, "groups": groups, "metadata": run.metadata, "files": run.files}
        folders.write_json(content / "rows.json", rows)
        np.save(content / "labels.npy", run.labels, allow_pickle=False)
        for place, scores in enumerate(run.scores):
            np.save(content / f"scores-{place}.npy", np.ascontiguousarray(scores), allow_pickle=False)
        write_arrays(content, run.arrays)

    manifest = {
        "kind": "run",
        "uid": uuid4().hex,
        "vocabulary": asdict(run.vocabulary),
        "titles": run.titles,
        "members": [asdict(member) for member in run.members],
        "counts": run.counts,
        "default": asdict(run.default),
        "columns": [asdict(column) for column in run.columns],
        "encoders": run.encoders,
        "about": run.about,
    }
    folders.write(folder, manifest, fill)


def open_run(name: str | Path) -> Run:
    """A run by name or path."""
    folder = folders.locate(name)
    manifest, content = folders.read(folder)
    if manifest["kind"] != "run":
        raise ValueError(f"{folder.name} is a predictor: it holds no cases to evaluate. Apply it with `ecp predict`.")
    with folders.reading(folder):
        rows = folders.read_json(content / "rows.json")
        run = Run(
            name=folder.name,
            vocabulary=Vocabulary(**manifest["vocabulary"]),
            titles=manifest["titles"],
            members=[Member(**member) for member in manifest["members"]],
            scores=[_mapped(content / f"scores-{place}.npy") for place in range(len(manifest["members"]))],
            labels=_mapped(content / "labels.npy"),
            counts=tuple(manifest["counts"]),
            ids=rows["ids"],
            default=Settings.from_json(manifest["default"]),
            groups=None if rows["groups"] is None else np.array(rows["groups"]),
            metadata=rows["metadata"],
            columns=[Feature(**column) for column in manifest["columns"]],
            encoders=manifest["encoders"],
            files=rows["files"],
            about=manifest["about"],
            arrays=read_arrays(content),
            uid=manifest["uid"],
        )
        shape = (sum(run.counts), len(run.vocabulary.ids))
        if any(array.shape != shape for array in (run.labels, *run.scores)) or len(run.ids) != shape[0]:
            raise ValueError("its arrays do not fit its manifest.")
        run.pick(run.default)
    return run


def listing() -> list[dict[str, Any]]:
    """Every stored run and predictor. One that cannot be opened is listed with the reason."""
    found = []
    for name, folder in folders.stored().items():
        row = {"name": name, "embedded": folders.is_embedded(folder)}
        try:
            manifest, _ = folders.read(folder)
            with folders.reading(folder):
                members, labels = manifest.get("members") or manifest["models"], manifest["vocabulary"]["ids"]
                cases = f", {sum(manifest['counts']):,} cases" if "counts" in manifest else ""
                found.append(
                    row
                    | {"kind": manifest["kind"], "summary": f"{len(members)} members, {len(labels):,} labels{cases}"}
                )
        except ValueError as error:
            found.append(row | {"kind": "unreadable", "summary": str(error)})
    return found


def write_arrays(content: Path, arrays: Mapping[str, Callable[[], Params]]) -> None:
    for name, load in arrays.items():
        tensors = {key: np.require(value, requirements="C") for key, value in load().items()}
        (content / f"{name}.safetensors").write_bytes(save(tensors))


def read_arrays(content: Path) -> dict[str, Callable[[], Params]]:
    def load(path: Path) -> Params:
        with folders.reading(content.parent):
            return load_file(path)

    return {path.stem: partial(load, path) for path in sorted(content.glob("*.safetensors"))}


def _mapped(path: Path) -> Any:
    array = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    return array.astype(np.float32) if array.dtype == np.float16 else array
