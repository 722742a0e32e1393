"""Commands for a predictor at another site."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from ecp.cli.options import (
    Inputs,
    Json,
    Overwrite,
    OwnAlpha,
    PredictorName,
    Stratum,
    column_options,
    print_notes,
    print_result,
    print_stored,
    with_option_groups,
)
from ecp.errors import StorageError

if TYPE_CHECKING:
    from ecp.datasets.options import Options
    from ecp.inference.predictor import Predictor

NOT_PASSED = 3
"""The exit status of a check that finds a shift or a promise that is not kept."""

LabelColumns = Annotated[list[str] | None, Option(help="The label file's label columns: names, or a pattern.")]


@with_option_groups(columns=column_options)
def check(
    name: PredictorName,
    inputs: Inputs,
    columns: "Options",
    labels: Annotated[Path | None, Option(help="The true labels of some or all of the inputs.")] = None,
    label_columns: LabelColumns = None,
    alpha: OwnAlpha = None,
    within: Stratum = None,
    as_json: Json = False,
) -> None:
    """Test new cases for a shift and, with labels, each promise. The exit status is 3 if either fails."""
    from ecp.inference import checking
    from ecp.reports.checks import check_summary, describe_check

    options = replace(columns, labels=tuple(label_columns or ()))
    found = checking.check(name, *inputs, labels=labels, alpha=alpha, within=within, options=options)
    print_notes(found.notes)
    print_result(as_json, check_summary(found), lambda: describe_check(found))
    if not found.passed:
        raise Exit(NOT_PASSED)


@with_option_groups(columns=column_options)
def recalibrate(
    name: PredictorName,
    inputs: Inputs,
    columns: "Options",
    labels: Annotated[Path, Option(help="The inputs' true labels.")],
    out: Annotated[str, Option(metavar="NAME", help="A name, or a path with a slash in it, for the new predictor.")],
    label_columns: LabelColumns = None,
    alpha: OwnAlpha = None,
    within: Stratum = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Store a new predictor with the same weights, calibrated on your own labelled cases."""
    from ecp.conformal.inputs import check_alpha
    from ecp.inference.batch import read_batch
    from ecp.inference.predictor import open_predictor
    from ecp.inference.recalibrating import lost_strata, recalibrate_on, too_few_examples
    from ecp.store import folders

    old, folder = open_predictor(name), folders.target(out)
    alpha = old.alpha if alpha is None else check_alpha(alpha)
    if _holds_an_origin(folder, old):
        raise StorageError("The new predictor would replace one that it comes from.", "Choose another name.")
    with folders.claim(folder, overwrite, kind="predictor"):
        batch = read_batch(old, inputs, labels, replace(columns, labels=tuple(label_columns or ())), within)
        new = recalibrate_on(old, batch, alpha)
        print_notes([*batch.notes, *lost_strata(old, new), *too_few_examples(new)])
        new.save(folder)
    print_stored(as_json, new, folder)


def _holds_an_origin(folder: Path, old: "Predictor") -> bool:
    """Whether the folder holds the predictor or one of its ancestors, whatever name or link leads there."""
    from ecp.store import folders

    with suppress(StorageError):  # nothing is there, or nothing that opens
        manifest, _ = folders.read(folder)
        return manifest["uid"] in {old.uid, *(ancestor.uid for ancestor in old.ancestors)}
    return False


COMMANDS = (check, recalibrate)
