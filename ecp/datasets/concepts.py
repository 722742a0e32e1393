"""ROCOv2 and ImageCLEFmedical: `ID,CUIs` files, with the concepts' names and the manually curated subset."""

from dataclasses import replace
from pathlib import Path

from ecp.datasets.dataset import ANATOMY, FINDING, MODALITY, PLANE, Vocabulary
from ecp.datasets.files import Files
from ecp.datasets.formats import read_sheet
from ecp.datasets.labels import joined_labels
from ecp.datasets.roles import named_like

_CURATED = {
    MODALITY: "C0002978 C0024485 C0032743 C0040405 C0041618 C0920367 C1306645 C1699633",
    ANATOMY: "C0000726 C0006141 C0023216 C0030797 C0037303 C0037949 C0817096 C1140618",
    PLANE: "C0205106 C0205129 C1996865 C1999039",
}
_KINDS = {cui: kind for kind, cuis in _CURATED.items() for cui in cuis.split()}
_GROUPS = {"modality": MODALITY, "plane": PLANE, "view": PLANE, "organ": ANATOMY, "anatomy": ANATOMY}


def concept_files(files: Files) -> list[Path]:
    return files.matching("*concepts.csv", "concept_detection_*.csv")


def concept_vocabulary(ids: list[str], files: Files) -> Vocabulary:
    """A concept not known to be a modality, a plane or anatomy counts as a finding, which is the safe side."""
    names, kinds = dict[str, str](), dict(_KINDS)
    for path in files.matching("cui_mapping*.csv", "cui_names*.csv"):
        sheet = read_sheet(path)
        if len(sheet.names) < 2:
            raise ValueError(f"{path.name} needs two columns: each concept's CUI and its name.")
        cuis = sheet.text(sheet.names[0]).str.upper()
        names |= dict(zip(cuis, sheet.text(sheet.names[1]), strict=True))
        for column in named_like(sheet.names[2:], "group|kind"):
            kinds |= {
                cui: _GROUPS.get(group.lower(), FINDING) for cui, group in zip(cuis, sheet.text(column), strict=True)
            }
    vocabulary = Vocabulary(ids, [names.get(i.upper()) or i for i in ids], [kinds.get(i.upper(), FINDING) for i in ids])
    manual: set[str] = set()
    for sheet in map(read_sheet, files.matching("*concepts_manual.csv")):
        manual.update(label.upper() for label in joined_labels(sheet, sheet.names[-1])[1])
    return replace(vocabulary, manual=[i for i in ids if i.upper() in (manual or _KINDS)])
