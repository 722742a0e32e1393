"""Words the settings that an error names: as flags in the command line, and as controls in the dashboard."""

import shlex
from dataclasses import dataclass
from functools import partial

from ecp.errors import EcpError, Setting


@dataclass(frozen=True)
class Control:
    """A widget of the dashboard.

    Attributes:
        label: the words beside it.
        places: the titles of the pages that have it, or `SIDEBAR`. A user who is elsewhere is sent to the first.
    """

    label: str
    places: tuple[str, ...]


SIDEBAR, ADD_DATA, RUNS, EXPORT = "sidebar", "Add data", "Runs", "Export and predict"
CONTROLS = {
    "labels": Control("Label columns", (ADD_DATA, EXPORT)),
    "label_columns": Control("Label columns", (ADD_DATA, EXPORT)),
    "id": Control("Id column", (ADD_DATA, EXPORT)),
    "group": Control("Group column", (ADD_DATA, EXPORT)),
    "split": Control("Split column", (ADD_DATA,)),
    "metadata": Control("Metadata columns", (ADD_DATA,)),
    "image": Control("Image column", (ADD_DATA,)),
    "sheet": Control("Sheet", (ADD_DATA,)),
    "encoding": Control("Encoding", (ADD_DATA,)),
    "separator": Control("Separator of labels", (ADD_DATA,)),
    "blank": Control("A blank label is", (ADD_DATA, EXPORT)),
    "uncertain": Control("A label of −1 is", (ADD_DATA, EXPORT)),
    "findings": Control("Findings", (ADD_DATA,)),
    "normal": Control("Label that means normal", (ADD_DATA,)),
    "images": Control("Folder of images", (ADD_DATA, RUNS)),
    "readers": Control("Readers' answers", (ADD_DATA,)),
    "boxes": Control("Boxes", (ADD_DATA,)),
    "seed": Control("Seed", (ADD_DATA,)),
    "models": Control("Base models", (ADD_DATA, RUNS, SIDEBAR)),
    "copies": Control("Copies of each", (ADD_DATA, RUNS)),
    "encoders": Control("Image encoders", (ADD_DATA,)),
    "device": Control("Device", (ADD_DATA,)),
    "data": Control("Where its data is now", (RUNS,)),
    "all_images": Control("Fetch all the published films", (ADD_DATA, RUNS)),
    "rule": Control("Rule for a submission", ("Decision rules",)),
    "size": Control("Ensemble size", (SIDEBAR,)),
    "aggregator": Control("Aggregator", (SIDEBAR,)),
    "plain": Control("Plain quantiles", (SIDEBAR,)),
    "guarantee": Control("Guarantee", (SIDEBAR,)),
    "alpha": Control("Miss rate allowed, α", (SIDEBAR,)),
    "critical": Control("Critical labels", (SIDEBAR,)),
    "critical_apart": Control("Only their own guarantee", (SIDEBAR,)),
    "confidence": Control("Confidence", (SIDEBAR,)),
    "within": Control("Promise within each", (SIDEBAR,)),
    "false_alarms": Control("Rule in, at a false-alarm rate", (SIDEBAR,)),
    "precision": Control("Rule in, at a precision", (SIDEBAR,)),
    "clear": Control("Clear as normal, missing", (SIDEBAR,)),
    "resplit": Control("Calibration/test split", (SIDEBAR,)),
}
"""The control for each setting that has one, by the setting's name."""
FLAG_NAMES = {"image": "image_column"}
"""The settings whose flag has another name."""


def for_command(error: Exception, command: str) -> str:
    """Returns an error's message, with its settings as the flags of one command.

    Examples:
        >>> error = EcpError("No labels were found.", "Name them with {}.", Setting("label_columns"))
        >>> for_command(error, "train")
        'No labels were found. Name them with --labels.'
        >>> for_command(error, "import")
        'No labels were found. Name them with --label-columns.'
    """
    return error.worded(partial(_as_flag, command=command)) if isinstance(error, EcpError) else str(error)


def for_page(error: Exception, *shown: str) -> str:
    """Returns an error's message, with its settings as the dashboard's controls.

    Args:
        error: any error. Only an `EcpError` names settings.
        shown: what the user has in view: the page's title, and `SIDEBAR` if the page has it.

    Examples:
        >>> error = EcpError("There are too few groups.", "Use {}.", Setting("group", "none"))
        >>> for_page(error, ADD_DATA)
        'There are too few groups. Use “Group column” set to “none”.'
        >>> for_page(error, RUNS)
        'There are too few groups. Use “Group column” set to “none” (on the Add data page).'
    """
    return error.worded(partial(_as_control, shown=shown)) if isinstance(error, EcpError) else str(error)


def _as_flag(setting: Setting, command: str = "") -> str:
    name = FLAG_NAMES.get(setting.name, setting.name)
    if name in ("labels", "label_columns"):
        # In these commands, --labels is the file of true labels.
        name = "label_columns" if command in ("import", "check", "recalibrate") else "labels"
    flag = "--" + name.replace("_", "-")
    return flag if setting.value is None else f"{flag} {shlex.quote(setting.value)}"


def _as_control(setting: Setting, shown: tuple[str, ...]) -> str:
    control = CONTROLS.get(setting.name)
    if control is None:
        return f"{_as_flag(setting)} (in the command line)"
    words = f"“{control.label}”"
    if setting.value is not None:
        words += f" set to “{setting.value}”"
    if any(place in shown for place in control.places):
        return words
    if control.places[0] == SIDEBAR:
        return f"{words} (in the sidebar of Overview)"
    return f"{words} (on the {control.places[0]} page)"
