"""Options that several commands share."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ecp.device_choice import AUTO, CPU, choose_device, chosen_device
from ecp.errors import Setting, SettingError
from ecp.wording import printable

if TYPE_CHECKING:
    from ecp.datasets.options import Options
    from ecp.inference.predictor import Predictor
    from ecp.store.run import Run
    from ecp.store.settings import Settings
    from ecp.tasks import Workers

Command = Callable[..., None]
ChooseSettings = Callable[["Run"], "Settings"]

THESIS_NOTE = (
    '"The thesis" is Chatzipapadopoulou, Ensemble Learning in Uncertainty Quantification for Multi-Label Prediction, '
    "MSc thesis, AUEB, 2025. Its methods are here for comparison."
)

Data = Annotated[Path, Argument(metavar="DATA", help="A table, or a folder or zip of images with a label file.")]
Test = Annotated[Path | None, Option(help="A second table, of held-out rows, as in MULAN's train/test pairs.")]
RunName = Annotated[str, Argument(metavar="RUN", help="A run's name or path.")]
Out = Annotated[str, Option(metavar="RUN", help="A name, or a path with a slash in it, for what is stored.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Seed = Annotated[int, Option(min=0, max=2**31, help="Decides the split and the training.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
Alpha = Annotated[float, Option(help="The miss rate allowed: 0.1 promises 90% coverage.")]
PredictorName = Annotated[str, Argument(metavar="PREDICTOR", help="A predictor's or a run's name or path.")]
Inputs = Annotated[list[str], Argument(metavar="INPUT...", help="Images or folders, tables, or members' scores.")]
OwnAlpha = Annotated[float | None, Option(help="The miss rate allowed. By default, the predictor's own.")]
Stratum = Annotated[
    str | None, Option(metavar="VALUE", help="The stratum of inputs that have no column for it, such as AP.")
]
Guarantee = Annotated[
    str | None, Option(help="The promise for every label, such as per-label, per-case, balanced or all-labels.")
]
Models = Annotated[str | None, Option(help="Base models, separated by commas.")]
Copies = Annotated[
    int | None, Option(help="Members of each model, up to 10. By default 3 for tables and 1 for images.")
]


def with_option_groups(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Gives a command options that other commands have too.

    Args:
        groups: functions whose parameters are options. The command takes those options, and its parameter of the
            group's name gets what the function returns for them.

    Examples:
        >>> @with_option_groups(area=lambda width=1, height=1: width * height)
        ... def paint(colour, area):
        ...     print(colour, area)
        >>> list(inspect.signature(paint).parameters)
        ['colour', 'width', 'height']
        >>> paint(colour="red", width=2, height=3)
        red 6
    """
    options_of = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: object) -> None:
            made = {}
            for name, group in groups.items():
                values = {option: given.pop(option) for option in options_of[name]}
                made[name] = group(**values)
            command(**made, **given)

        parameters = [own for own in inspect.signature(command).parameters.values() if own.name not in groups]
        for options in options_of.values():
            parameters += options.values()
        # Keyword-only parameters may stand in any order, with or without defaults.
        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def column_options(
    id_column: Annotated[str | None, Option("--id", help="The column of row ids, or 'none'.")] = None,
    group: Annotated[str | None, Option(help="The column of patients or other groups, or 'none'.")] = None,
    split: Annotated[str | None, Option(help="The column that says train, validation or test, or 'none'.")] = None,
    metadata: Annotated[list[str] | None, Option(help="Columns to keep for subgroups and out of the features.")] = None,
    blank: Annotated[str | None, Option(help="What a blank label means: negative, positive or drop (the row).")] = None,
    uncertain: Annotated[
        str | None, Option(help="What a label of -1 means: negative, positive or drop (the row).")
    ] = None,
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None,
    encoding: Annotated[str | None, Option(help="A text file's encoding, such as cp1251.")] = None,
    separator: Annotated[
        str | None, Option(help="What stands between the labels in one cell: a mark, 'space' or 'none'.")
    ] = None,
    image: Annotated[str | None, Option("--image-column", help="The column that names each row's image.")] = None,
) -> "Options":
    """The options that say what a table's columns mean. The label columns are apart, as their flag varies."""
    from ecp.datasets.options import Options

    roles = Options((), id_column, group, split, tuple(metadata or ()), blank, uncertain)
    return replace(roles, sheet=sheet, encoding=encoding, separator=separator, image=image)


Labels = Annotated[list[str] | None, Option(help="Label columns: names, or a pattern such as 'label_*'.")]


def worker_options(
    jobs: Annotated[int | None, Option(min=1, help="Worker processes. By default one for each core, up to 8.")] = None,
    scheduler: Annotated[str | None, Option(help="Run the tasks on the Dask cluster at this address.")] = None,
) -> "Workers":
    """The options that say where tasks run."""
    from ecp.tasks import Workers

    return Workers(jobs, scheduler)


def with_device_option(command: Command) -> Command:
    """Gives a command the option --device, which takes effect before the command starts."""

    @wraps(command)
    def run(device: None, **given: object) -> None:
        command(**given)

    return with_option_groups(device=_use_device)(run)


def _use_device(
    device: Annotated[
        str | None, Option(help="Where networks run: auto, cpu, cuda, cuda:N or mps. By default ECP_DEVICE, or auto.")
    ] = None,
) -> None:
    if device is not None:
        choose_device(device)
    if chosen_device() not in (AUTO, CPU):
        from ecp.models.device import best_device

        best_device()  # a missing GPU is refused before the work


def ensemble_options(
    guarantee: Guarantee = None,
    aggregator: Annotated[
        str | None,
        Option(help="mean, weighted-mean, vote, weighted-vote, stack; thesis-vote, thesis-average, thesis-f1-vote."),
    ] = None,
    models: Models = None,
    size: Annotated[int | None, Option(help="The number of members. By default one for each model.")] = None,
    critical: Annotated[
        list[str] | None, Option(metavar="LABEL[=ALPHA]", help="Also hold a label to a guarantee of its own.")
    ] = None,
    plain: Annotated[bool, Option("--plain", help="The thesis's plain quantiles, which have no guarantee.")] = False,
    resplit: Annotated[int, Option(min=0, help="Deal calibration and test rows afresh; 0 is the run's own split.")] = 0,
    critical_apart: Annotated[
        bool | None, Option(help="Hold critical labels to their own guarantee only, and the others among themselves.")
    ] = None,
    confidence: Annotated[
        float | None, Option(help="Keep each promise for this share of calibration sets, such as 0.95, not on average.")
    ] = None,
    within: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep each promise within every value of this metadata column.")
    ] = None,
    false_alarms: Annotated[
        float | None, Option(help="Also rule labels in, at this false-alarm rate, such as 0.05.")
    ] = None,
    precision: Annotated[float | None, Option(help="Or rule labels in at this precision, such as 0.8.")] = None,
    clear: Annotated[
        float | None, Option(help="Also clear cases as normal, missing this share of abnormal ones, such as 0.05.")
    ] = None,
) -> ChooseSettings:
    """The options that choose an ensemble. Returns a function that applies them to a run's default settings."""
    promises: dict[str, Any] = {
        "critical_apart": critical_apart,
        "confidence": confidence,
        "within": within,
        "false_alarms": false_alarms,
        "precision": precision,
        "clear": clear,
    }

    def choose(run: "Run") -> "Settings":
        from ecp.evaluation.settings_choice import choose_settings

        # An imported model's own name may hold a comma.
        chosen = (models,) if models in run.titles else split_names(models)
        added = [_parse_critical(text, run) for text in critical or ()]
        return choose_settings(run, guarantee, aggregator, chosen, size, added, plain, resplit, **promises)

    return choose


def split_names(text: str | None) -> tuple[str, ...]:
    """Splits names that are separated by commas, and drops blanks and repeats.

    Examples:
        >>> split_names("trees, mlp,,trees")
        ('trees', 'mlp')
    """
    names = (name.strip() for name in (text or "").split(","))
    return tuple(dict.fromkeys(name for name in names if name))


def print_result(as_json: bool, content: object, text: Callable[[], str]) -> None:
    """Prints `content` as JSON if that was asked for, and otherwise what `text` returns."""
    from ecp.reports.exports import to_json

    print(to_json(content) if as_json else text())


def print_notes(notes: Sequence[str]) -> None:
    """Prints each note on a line of standard error."""
    for note in notes:
        print(printable(note), file=sys.stderr)


def print_stored(as_json: bool, predictor: "Predictor", folder: Path) -> None:
    """Prints where a predictor was stored, and what it promises."""
    from ecp.reports.exports import predictor_summary
    from ecp.reports.terminal import describe_predictor

    stored = printable(f"Stored the predictor in {folder}.")
    found = {"predictor": str(folder)} | predictor_summary(predictor)
    print_result(as_json, found, lambda: f"{stored}\n{describe_predictor(predictor)}")


def check_output(path: Path | None, overwrite: bool, run: str, inputs: Sequence[str] = ()) -> None:
    """Refuses, before the work, an output file that would replace what it must not."""
    from ecp.store import folders, ownership

    if path:
        ownership.check_file(path, overwrite, [folders.locate(run), *map(Path, inputs)])


def _parse_critical(text: str, run: "Run") -> tuple[str, float | None]:
    if text in run.vocabulary.ids or "=" not in text:
        return text, None
    label, _, alpha = text.rpartition("=")
    try:
        return label, float(alpha)
    except ValueError:
        raise SettingError(
            f"In {text!r}, {alpha!r} is not a number.",
            "{} takes LABEL or LABEL=ALPHA, such as Mass=0.02.",
            Setting("critical"),
        ) from None
