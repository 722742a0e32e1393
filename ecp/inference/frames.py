"""The frames of a file that holds several, each as a file of its own that can be scored and shown."""

import io
from typing import TYPE_CHECKING

from PIL import Image

from ecp.datasets.images.in_memory import upload_of
from ecp.datasets.images.pixels import Source, Upload, open_unless_dicom, read_image
from ecp.errors import DataError

if TYPE_CHECKING:
    from pydicom import Dataset as Header


def frame_count(source: Source) -> int:
    """Returns how many frames a DICOM file has, or pages a TIFF file. It raises DataError for an unreadable one."""
    read_image(source)
    opened = _opened(source)
    if isinstance(opened, Image.Image):
        return getattr(opened, "n_frames", 1)
    return int(opened.get("NumberOfFrames") or 1)


def usual_frame(source: Source, frames: int) -> int:
    """Returns the frame, from 0, that `read_image` reads: a DICOM file's middle one, and otherwise the first."""
    return 0 if isinstance(_opened(source), Image.Image) else frames // 2


def one_frame(source: Source, frame: int) -> Upload:
    """Returns a copy of the file, in memory, that holds only one frame, counted from 0."""
    content = io.BytesIO()
    try:
        opened = _opened(source)
        if isinstance(opened, Image.Image):
            opened.seek(frame)
            return upload_of(opened, source.name)
        _keep_frame(opened, frame)
        opened.save_as(content)
    except Exception:  # decoders raise anything at all, and pydicom's errors may quote a patient's fields
        raise DataError(f"Frame {frame + 1} of {source.name} cannot be read.") from None
    return Upload(source.name, content.getvalue())


def _opened(source: Source) -> "Image.Image | Header":
    import pydicom

    content = source.content if isinstance(source, Upload) else source.read_bytes()
    image = open_unless_dicom(io.BytesIO(content))
    return pydicom.dcmread(io.BytesIO(content), force=True) if image is None else image


def _keep_frame(dicom: "Header", frame: int) -> None:
    from pydicom import encaps, pixels

    frames = int(dicom.NumberOfFrames)
    if not 0 <= frame < frames:
        raise DataError("There is no such frame.")
    element = next(dicom[name] for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData") if name in dicom)
    if element.is_undefined_length:
        element.value = encaps.encapsulate([encaps.get_frame(element.value, frame, number_of_frames=frames)])
    else:
        size, remainder = divmod(pixels.utils.get_expected_length(dicom), frames)
        if remainder:
            raise DataError("Its frames do not end on whole bytes.")
        element.value = element.value[frame * size : (frame + 1) * size]
    if own_groups := dicom.get("PerFrameFunctionalGroupsSequence"):
        dicom.PerFrameFunctionalGroupsSequence = [own_groups[frame]]
    for table in ("ExtendedOffsetTable", "ExtendedOffsetTableLengths"):
        dicom.pop(table, None)
    dicom.NumberOfFrames = 1
