"""The command line. Commands import what they need when they run, so that --help answers at once."""

import json
import math
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from ecp.runs.run import Run
    from ecp.runs.settings import Settings

cli = typer.Typer(
    help="Label sets with a coverage guarantee, from several models' scores.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[Path, Argument(metavar="DATA", help="A table: ARFF or CSV.")]
RunName = Annotated[str, Argument(metavar="RUN", help="A run's name or path.")]
Out = Annotated[str, Option(metavar="RUN", help="A name, or a path with a slash in it, for the new run.")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Seed = Annotated[int, Option(min=0, help="Decides the split and the training.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run of the same name.")]
Labels = Annotated[list[str] | None, Option(help="Label columns: names, or a pattern such as 'label_*'.")]
Id = Annotated[str | None, Option("--id", help="The column of row ids, or 'none'.")]
Group = Annotated[str | None, Option(help="The column of patients or other groups, or 'none'.")]
Split = Annotated[str | None, Option(help="The column that says train, validation or test, or 'none'.")]
Metadata = Annotated[list[str] | None, Option(help="Columns to keep for subgroups and out of the features.")]
Blank = Annotated[str | None, Option(help="What a blank label means: negative, positive or drop (the row).")]
Uncertain = Annotated[str | None, Option(help="What a label of -1 means: negative, positive or drop (the row).")]
Alpha = Annotated[float, Option(help="The miss rate allowed: 0.1 promises 90% coverage.")]
Guarantee = Annotated[str | None, Option(help="per-label, per-case, balanced or all-labels, for every label.")]
Aggregator = Annotated[
    str | None,
    Option(help="mean, weighted-mean, vote, weighted-vote, stack; thesis-vote, thesis-average, thesis-f1-vote."),
]
Models = Annotated[str | None, Option(help="Base models, separated by commas.")]
Size = Annotated[int | None, Option(help="The number of members. By default one for each model.")]
Critical = Annotated[list[str] | None, Option(metavar="LABEL=ALPHA", help="Also hold a label to its own alpha.")]


@cli.command()
def app(port: Annotated[int, Option(min=1, max=65535, help="The port to listen on.")] = 8501) -> None:
    """Serve the dashboard on this machine."""
    from streamlit.web.cli import main as streamlit

    from ecp.paths import ROOT

    streamlit(["run", str(ROOT / "app.py"), "--server.port", str(port)], prog_name="streamlit")


@cli.command()
def inspect(
    data: Data,
    labels: Labels = None,
    id_column: Id = None,
    group: Group = None,
    split: Split = None,
    metadata: Metadata = None,
    blank: Blank = None,
    uncertain: Uncertain = None,
    as_json: Json = False,
) -> None:
    """Show how a file is read."""
    from ecp.datasets.read import read_dataset
    from ecp.datasets.roles import Options
    from ecp.runs.text import describe_dataset

    options = Options(tuple(labels or ()), id_column, group, split, tuple(metadata or ()), blank, uncertain)
    dataset = read_dataset(data, options)
    _show(dataset.summary() if as_json else describe_dataset(dataset))


@cli.command()
def train(
    data: Data,
    out: Out,
    seed: Seed = 0,
    models: Models = None,
    copies: Annotated[int, Option(help="Members of each model, up to 10; all but one are bootstrapped.")] = 3,
    labels: Labels = None,
    id_column: Id = None,
    group: Group = None,
    split: Split = None,
    metadata: Metadata = None,
    blank: Blank = None,
    uncertain: Uncertain = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train members on a dataset and store their scores as a run."""
    from ecp.datasets.read import read_dataset
    from ecp.datasets.roles import Options
    from ecp.models.learners import THESIS_LEARNERS
    from ecp.runs import folders, training
    from ecp.runs.storage import save_run

    options = Options(tuple(labels or ()), id_column, group, split, tuple(metadata or ()), blank, uncertain)
    dataset, folder = read_dataset(data, options), folders.target(out)
    for note in dataset.notes:
        print(note, file=sys.stderr)
    with folders.claim(folder, overwrite):
        run = training.train(dataset, _names(models) or THESIS_LEARNERS, copies, seed)
        save_run(run, folder)
    stored = {"run": str(folder), "members": len(run.members)}
    _show(stored if as_json else f"Stored {len(run.members)} members in {folder}.")


@cli.command()
def evaluate(
    name: RunName,
    alpha: Alpha = 0.1,
    guarantee: Guarantee = None,
    aggregator: Aggregator = None,
    resplits: Annotated[int | None, Option(help="Average over this many fresh calibration/test splits.")] = None,
    models: Models = None,
    size: Size = None,
    critical: Critical = None,
    plain: Annotated[bool, Option("--plain", help="The thesis's plain quantiles, which have no guarantee.")] = False,
    as_json: Json = False,
) -> None:
    """Measure a run's ensemble on its test rows."""
    from ecp.runs.report import evaluate_run
    from ecp.runs.storage import open_run
    from ecp.runs.text import describe_report

    run = open_run(name)
    settings = replace(_settings(run, guarantee, aggregator, models, size, critical), plain=plain)
    report = evaluate_run(run, settings, alpha, resplits)
    _show(report if as_json else describe_report(report))


def _settings(
    run: "Run",
    guarantee: str | None,
    aggregator: str | None,
    models: str | None,
    size: int | None,
    critical: list[str] | None,
) -> "Settings":
    settings = replace(run.default, aggregator=aggregator or run.default.aggregator)
    if names := _names(models):
        settings = replace(settings, models=names, size=len(names))
    if size is not None:
        settings = replace(settings, size=size)
    if guarantee or settings.thesis:
        settings = replace(settings, guarantee=guarantee or "per-label", critical=())
    return replace(settings, critical=(*settings.critical, *map(_critical, critical or ())))


def _critical(text: str) -> tuple[str, float]:
    label, _, alpha = text.rpartition("=")
    try:
        return label, float(alpha)
    except ValueError:
        raise ValueError(f"--critical takes LABEL=ALPHA, such as Mass=0.02, not {text!r}.") from None


def _names(text: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip() for name in (text or "").split(",") if name.strip()))


def _show(result: Any) -> None:
    print(result if isinstance(result, str) else json.dumps(_without_nan(result), indent=2, allow_nan=False))


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nan(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        cli(prog_name="ecp")
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
