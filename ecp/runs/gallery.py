"""The sample images of the embedded `radiology` predictor, with what it said of them, so that they need no download."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from safetensors.numpy import load_file

from ecp.conformal.arrays import Floats
from ecp.paths import EMBEDDED
from ecp.runs.folders import read_json
from ecp.runs.prediction import Outputs

FOLDER, PREDICTOR = EMBEDDED / "gallery", EMBEDDED / "radiology"


@dataclass(frozen=True)
class Sample:
    title: str
    path: Path
    reference: list[str]
    """Model-labelled: modality, plane and anatomy only."""
    outputs: Outputs
    heat: Floats


@cache
def samples() -> list[Sample]:
    entries, arrays = read_json(FOLDER / "gallery.json"), load_file(FOLDER / "gallery.safetensors")
    outputs = Outputs([entry["title"] for entry in entries], list(arrays["scores"]), arrays["distances"])
    return [
        Sample(entry["title"], FOLDER / entry["file"], entry["reference"], outputs.take([row]), arrays["heat"][row])
        for row, entry in enumerate(entries)
    ]
