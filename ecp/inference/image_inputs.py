"""The named images among whatever a predictor was given: files, folders, bytes, PIL images, arrays and lists."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ecp.datasets.images.image_folder import Files
from ecp.datasets.images.in_memory import pictures_in, upload_of
from ecp.datasets.images.pixels import Source, Upload
from ecp.errors import DataError
from ecp.wording import count, some

NamedImage = tuple[str, Source]


def named_images(inputs: Sequence[object]) -> list[NamedImage]:
    """Returns each input, and of a folder each of its images.

    An image that has no file's name is called after its place among them all: "image 1", "image 2" and so on.
    """
    images, _ = pictures_and_notes(inputs)
    return images


def pictures_and_notes(inputs: Sequence[object]) -> tuple[list[NamedImage], list[str]]:
    """Returns `named_images`, and for each folder a note of its files that are no images."""
    images: list[NamedImage] = []
    notes = []
    for given in _one_by_one(inputs):
        if not isinstance(given, str | Path):
            upload = _as_upload(given, f"image {len(images) + 1}")
            images.append((upload.name, upload))
            continue
        path = Path(given).expanduser()
        if not path.is_dir():
            images.append((str(given), path))
            continue
        files = Files(path)
        names = files.images
        if not names:
            raise DataError(f"The folder {given} holds no images.")
        images += [(str(Path(given, name)), path / name) for name in names]
        if others := sorted(set(files.names) - set(names)):
            notes.append(f"Left out of {given}, as not an image: {count(len(others), 'file')} ({some(others)}).")
    return images, notes


def _one_by_one(inputs: Sequence[object]) -> Iterator[object]:
    """Yields the inputs, with lists and stacks of images taken apart."""
    for given in inputs:
        if isinstance(given, list | tuple) and not isinstance(given, Upload):
            yield from _one_by_one(given)
        elif isinstance(given, np.ndarray) and given.dtype.kind in "OU":
            yield from _one_by_one(given.ravel().tolist())
        elif isinstance(given, np.ndarray):
            yield from pictures_in(given)
        else:
            yield given


def _as_upload(given: object, name: str) -> Upload:
    if isinstance(given, Upload):
        return given
    if isinstance(given, bytes | bytearray | memoryview):
        return Upload(name, bytes(given))
    if isinstance(given, Image.Image):
        return upload_of(given, str(getattr(given, "filename", "") or name))
    raise DataError(
        f"This predictor takes image files or folders, not a {type(given).__name__}.",
        "It also takes a file's bytes, PIL images, NumPy arrays, and lists of these.",
    )
