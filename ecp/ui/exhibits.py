"""The cases that the radiology pages show: samples, a run's test cases, or a user's uploads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from uuid import uuid4

import numpy as np
import streamlit as st
from PIL import Image

from ecp import remedies
from ecp.conformal.arrays import Bools, Floats, Ints
from ecp.datasets.dataset import Box
from ecp.datasets.images.pixels import Source, Upload, read_image
from ecp.errors import DataError
from ecp.figures.picture import thumbnail
from ecp.inference import frames, gallery
from ecp.inference.prediction import Outputs
from ecp.inference.predictor import Predictor
from ecp.inference.run_images import image_paths
from ecp.store.run import Run
from ecp.ui import cache, desk
from ecp.ui.clinic import EMBEDDED_FINDINGS, Clinic
from ecp.ui.navigation import read_only
from ecp.ui.text import plain
from ecp.ui.view import gather
from ecp.wording import count

FACTS = {
    "Age": ("age", "patient age"),
    "Sex": ("sex", "patient sex", "gender", "patient gender"),
    "View": ("view", "view position"),
}
"""What is shown of a run's case, and the metadata columns that may hold it."""
MOST_ERRORS = 3
_NETWORK_THREAD = ThreadPoolExecutor(1)
"""Streamlit starts a thread for every drawing, and torch's first pass on a thread takes twice as long as its next."""
state = st.session_state


@dataclass(frozen=True)
class Exhibit:
    """A case: its image, the members' scores, and what else is known of it."""

    title: str
    source: Source | None
    outputs: Outputs
    reference: Bools | None = None
    """Its true labels, (L,)."""
    heat: Floats | None = None
    upload_id: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    """Those of `FACTS` that its run holds. An upload has none: no DICOM patient field is shown."""
    boxes: Sequence[Box] = ()
    frames: int = 1
    """How many its file has. The scores are those of one."""

    @property
    def key(self) -> str:
        """Tells it from other cases in widgets' keys."""
        return self.upload_id or self.title

    @cached_property
    def thumbnail(self) -> Image.Image:
        """A small copy of its image, so that an upload is not decoded again for every drawing of the strip."""
        assert self.source
        return small(self.source)


def uploads(clinic: Clinic) -> list[Exhibit]:
    """Draws the sidebar's drop zone, and returns the user's readable files. Every page that calls it shares them."""
    mine, usable = desk.current(), clinic.predictor.scorer.has_weights
    key = f"images-{state.get('drops', 0)}"
    st.sidebar.file_uploader(
        "Your images",
        accept_multiple_files=True,
        key=key,
        on_change=lambda: bring(clinic, [Upload(file.name, file.getvalue()) for file in state[key]]),
        max_upload_size=500,
        help="DICOM, PNG, JPEG or TIFF. They are held in memory only, and no DICOM patient field is shown.",
    )
    if mine.files:
        title = f"Remove my {count(len(mine.files), 'file')}"
        st.sidebar.button(title, "remove-images", "Forgets them at once.", _forget, icon=":material/delete:")
    if not usable:
        st.sidebar.caption(f"This model holds scores only, so your images go to **{EMBEDDED_FINDINGS}**.")
        return []
    if mine.left_out:
        st.warning(f"{count(mine.left_out, 'file')} did not fit: {desk.MOST_FILES} are held at a time.")
    readings = gather(list(mine.files), lambda title: _reading(clinic.predictor, mine, title))
    if problems := [found for found in readings if isinstance(found, str)]:
        more = f" {count(len(problems), 'file')} failed in all." if len(problems) > MOST_ERRORS else ""
        st.error(plain(" ".join(problems[-MOST_ERRORS:]) + more), icon=":material/error:")
    return [found for found in readings if isinstance(found, Exhibit)]


def bring(clinic: Clinic, files: list[Upload]) -> None:
    """Puts files on the user's desk, and turns to a model that can read them. Call it from a widget's callback."""
    desk.current().add(files)
    state["drops"] = state.get("drops", 0) + 1  # a new, empty drop zone: the desk is the files' only holder
    state["browse"] = False
    if not clinic.predictor.scorer.has_weights:
        state["model"] = EMBEDDED_FINDINGS


def _forget() -> None:
    desk.current().clear()
    for kept in ("heat_maps", "frame_on_show"):
        state.pop(kept, None)


def _reading(predictor: Predictor, mine: desk.Desk, title: str) -> Exhibit | str:
    if (title, predictor.uid) not in mine.readings:
        mine.readings[title, predictor.uid] = _read(predictor, title, mine.files[title])
    return mine.readings[title, predictor.uid]


def _read(predictor: Predictor, title: str, upload: Upload) -> Exhibit | str:
    try:
        with st.spinner("Reading the image. The first one takes longer, as the encoders load."):
            outputs = _scored(predictor, upload)
        return Exhibit(title, upload, outputs, upload_id=uuid4().hex, frames=frames.frame_count(upload))
    except ValueError as error:
        return remedies.for_page(error)


def _scored(predictor: Predictor, image: Upload) -> Outputs:
    return _NETWORK_THREAD.submit(predictor.scorer.score, [image]).result()


def at_frame(predictor: Predictor, exhibit: Exhibit, frame: int) -> Exhibit:
    """Returns the case of one frame, from 0, of a file that has several."""
    assert exhibit.source
    wanted = predictor.uid, exhibit.key, frame
    if state.get("frame_on_show", [None])[0] != wanted:
        source = frames.one_frame(exhibit.source, frame)
        state["frame_on_show"] = wanted, replace(exhibit, source=source, outputs=_scored(predictor, source))
    return state["frame_on_show"][1]


def samples(clinic: Clinic) -> list[Exhibit]:
    """Returns the sample images, where the embedded predictor is chosen. Their titles give no answer away."""
    if clinic.folder != gallery.PREDICTOR:
        return []
    return [
        Exhibit(f"Sample {number}", sample.path, sample.outputs, heat=sample.heat)
        for number, sample in enumerate(gallery.samples(), 1)
    ]


def known_images(run: Run) -> list[Path | None]:
    """Returns each row's image, without a widget. A server that others can reach shows no file of its own."""
    if read_only():
        return [None] * len(run.ids)
    typed = desk.current().folders.get(run.name, "").strip().strip("\"'")
    try:
        root = Path(typed).expanduser() if typed else run.provenance.image_folder
        changed = root.stat().st_mtime_ns if root else None
        return cache.remember(run, ("images", root, changed), lambda: image_paths(run, typed))
    except (OSError, RuntimeError, ValueError):  # no such folder, no such user, or no path at all
        return [None] * len(run.ids)


def run_images(run: Run) -> list[Path | None]:
    """Asks in the sidebar for a folder of the run's images, says what it holds, and returns each row's image."""
    if read_only():
        return known_images(run)
    folders, key = desk.current().folders, f"folder-{run.name}"
    state[key] = folders.get(run.name, "")

    def remember() -> None:
        folders[run.name] = state[key]
        state.pop("film", None)  # the viewer then starts on a case that has an image

    typed = st.sidebar.text_input(
        "Folder of the images",
        key=key,
        on_change=remember,
        help="Your copy of the run's images. Files are matched to cases by name.",
    )
    paths = known_images(run)
    if any(paths):
        st.sidebar.caption(f"{sum(map(bool, paths)):,} of the run's {len(paths):,} images are at hand.")
    elif typed.strip():
        example = plain((run.files or run.ids)[0])
        st.sidebar.warning(f"That is no folder, or it holds none of this run's images, such as {example}.")
    return paths


def of_row(run: Run, row: int, paths: Sequence[Path | None] | None = None) -> Exhibit:
    """Returns one row of a run as a case for its default ensemble. `paths` are by default its `known_images`."""
    name, within = run.ids[row], run.strata(run.default.within)
    coordinates = cache.remember(run, "places", run.arrays.coordinates) if run.arrays.coordinates else {}
    own = {kind: values[[row]] for kind, values in coordinates.items()}
    outputs = Outputs(
        [name],
        run.scores_of(run.default, np.array([row])),
        distances=own.get("distances"),
        places=own.get("places"),
        strata=[within.names[within.codes[row]]] if within else None,
    )
    source = (known_images(run) if paths is None else paths)[row]
    return Exhibit(name, source, outputs, run.labels[row], facts=_facts(run, row), boxes=run.boxes.get(name, ()))


def _facts(run: Run, row: int) -> dict[str, str]:
    cells = {column.casefold(): values[row] for column, values in run.metadata.items()}
    return {fact: cells[column] for fact, columns in FACTS.items() for column in columns if cells.get(column)}


class RunCases(Sequence[Exhibit]):
    """Some rows of a run as cases, each made only when it is looked at."""

    def __init__(self, run: Run, rows: Ints, paths: Sequence[Path | None]) -> None:
        self.run, self.rows, self.paths = run, rows, paths

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, place: int) -> Exhibit:  # type: ignore[override]
        return of_row(self.run, int(self.rows[place]), self.paths)


def heat_maps(predictor: Predictor, exhibit: Exhibit) -> Floats:
    """Returns each label's heat map. Only the last image's are kept, and only for this browser user."""
    if exhibit.heat is not None:
        return exhibit.heat
    if exhibit.source and state.get("heat_maps", [None])[0] != (predictor.uid, exhibit.source):
        with st.spinner("Finding where the model looked…"):
            state["heat_maps"] = (predictor.uid, exhibit.source), predictor.scorer.heat_maps(exhibit.source)
    return state["heat_maps"][1]


def small(source: Source) -> Image.Image:
    """Returns an image's thumbnail, which is blank where the file cannot be read."""
    try:
        if isinstance(source, Path):
            return _small_file(source, source.stat().st_mtime_ns)
        return thumbnail(read_image(source))
    except (DataError, OSError):
        return thumbnail(Image.new("L", (1, 1), "grey"))


@lru_cache(maxsize=256)
def _small_file(path: Path, _changed: int) -> Image.Image:
    return thumbnail(read_image(path))
