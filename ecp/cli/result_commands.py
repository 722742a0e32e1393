"""Commands that use a run or a predictor."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ecp import writing
from ecp.cli.options import (
    Alpha,
    ChooseSettings,
    Guarantee,
    Inputs,
    Json,
    Out,
    Overwrite,
    OwnAlpha,
    PredictorName,
    RunName,
    Stratum,
    check_output,
    ensemble_options,
    print_notes,
    print_result,
    print_stored,
    with_option_groups,
)
from ecp.errors import Setting, SettingError, StorageError

if TYPE_CHECKING:
    import pyarrow as pa


@with_option_groups(choose=ensemble_options)
def evaluate(
    name: RunName,
    choose: ChooseSettings,
    alpha: Alpha = 0.1,
    resplits: Annotated[
        int | None,
        Option(help="Average over this many fresh calibration/test splits. A prescribed split is never mixed."),
    ] = None,
    sets: Annotated[Path | None, Option(help="Write the test cases' sets to this .csv or .json file.")] = None,
    report: Annotated[Path | None, Option(help="Write a self-contained HTML report to this file.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure a run's ensemble on its test rows."""
    from ecp.evaluation.evaluation import ALPHAS, TunedEnsemble
    from ecp.evaluation.summary import describe_report, evaluate_run
    from ecp.store.run_files import open_run

    for path in (sets, report):
        check_output(path, overwrite, name)
    if sets and report and sets.resolve() == report.resolve():
        raise SettingError(
            f"Two outputs both name {sets}.", "Give {} and {} a file each.", Setting("sets"), Setting("report")
        )
    run = open_run(name)
    found = evaluate_run(run, choose(run), alpha, resplits)
    if sets or report:
        from ecp.reports.exports import test_tables
        from ecp.reports.report import html_report

        evaluation = TunedEnsemble(run, choose(run)).evaluate(sorted({alpha, *ALPHAS}))
        if sets:
            _write_records(sets, test_tables(evaluation, alpha))
        if report:
            writing.write_bytes(report, html_report(evaluation, alpha).encode())
    with _printing_apart_from(sets, report):
        print_result(as_json, found, lambda: describe_report(found))


def predict(
    name: PredictorName,
    inputs: Inputs,
    alpha: OwnAlpha = None,
    guarantee: Guarantee = None,
    one_case: Annotated[bool, Option("--one-case", help="The inputs all show one case: give one set.")] = False,
    case_column: Annotated[
        str | None, Option(help="Rows that share this column are one case: give each one set.")
    ] = None,
    within: Stratum = None,
    out: Annotated[Path | None, Option(help="Write the sets to this .csv or .json file.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Give the sets for new inputs."""
    from ecp.inference.predictor import open_predictor
    from ecp.inference.writable_answers import WritableAnswers
    from ecp.reports.row_files import json_blocks
    from ecp.reports.terminal import describe_prediction
    from ecp.wording import printable

    check_output(out, overwrite, name, inputs)
    predictor, cases = open_predictor(name), case_column or one_case
    if not (out or as_json):
        prediction = predictor.predict(*inputs, alpha=alpha, guarantee=guarantee, cases=cases, within=within)
        print_notes(prediction.notes)
        print(describe_prediction(prediction))
        return
    answers = WritableAnswers.of(predictor, inputs, alpha, guarantee, cases, within)
    print_notes(answers.notes)
    if out:
        _write_records(out, answers.tables())
    with _printing_apart_from(out):
        if as_json:
            sys.stdout.writelines(block.decode() for block in json_blocks(answers.tables()))
        else:
            print(f"Wrote {answers.count:,} sets to {out}. {printable(str(answers.statement))}")


@with_option_groups(choose=ensemble_options)
def export(
    name: RunName,
    out: Out,
    choose: ChooseSettings,
    alpha: Alpha = 0.1,
    exploratory: Annotated[
        bool,
        Option("--exploratory", help="The settings were picked from test results, so test rows must not calibrate."),
    ] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Store a run's ensemble as a predictor, which holds no row, id or image."""
    from ecp.inference.predictor import for_export
    from ecp.store import folders
    from ecp.store.run_files import open_run

    run, folder = open_run(name), folders.target(out)
    if folder.resolve() == folders.locate(name).resolve():
        raise StorageError("The predictor would replace its own run.", "Choose another name.")
    with folders.claim(folder, overwrite, kind="predictor"):
        predictor = for_export(run, choose(run), alpha, exploratory)
        predictor.save(folder)
    print_stored(as_json, predictor, folder)


@with_option_groups(choose=ensemble_options)
def decide(
    name: RunName,
    choose: ChooseSettings,
    images: Annotated[
        list[str] | None,
        Argument(metavar="[IMAGES]...", help="New images for the submission. By default, the test rows."),
    ] = None,
    rule: Annotated[
        str | None, Option(help="The rule for the submission. By default, the best on tuning rows.")
    ] = None,
    submission: Annotated[Path | None, Option(help="Write an ImageCLEF submission to this .zip file.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure the ImageCLEF decision rules, which carry no guarantee, and write a submission."""
    from ecp.inference.prediction import NOTICE
    from ecp.inference.predictor import from_run
    from ecp.inference.refusing import check_none_refused
    from ecp.reports.terminal import describe_rules
    from ecp.store.run_files import open_run
    from ecp.thesis.competition import Competition

    check_output(submission, overwrite, name, images or ())
    if images and not submission:
        raise SettingError("Images go into a submission.", "Name its file with {}.", Setting("submission"))
    run = open_run(name)
    competition = Competition(run, choose(run))
    if submission:
        rule = rule or competition.best
        if images:
            scorer = from_run(run, competition.settings).scorer
            outputs = scorer.score(images)
            check_none_refused(outputs, scorer.refusal)
            ids = [Path(image).stem for image in outputs.names]
            content = competition.submission_for(ids, outputs.scores, rule, NOTICE)
        else:
            content = competition.submission(rule, NOTICE)
        writing.write_bytes(submission, content)
        print(f"Wrote {submission} with the rule {rule}.", file=sys.stderr)
    found = {"best_on_tuning_rows": competition.best, "guarantee": None, "rules": competition.scoreboard}
    with _printing_apart_from(submission):
        print_result(as_json, found, lambda: describe_rules(found))


def _printing_apart_from(*outputs: Path | None) -> AbstractContextManager[object]:
    """Sends what is printed to standard error if one of the output files is standard output."""
    if any(path and writing.is_standard_output(path) for path in outputs):
        return redirect_stdout(sys.stderr)
    return nullcontext()


def _write_records(path: Path, tables: Iterable["pa.Table"]) -> None:
    from ecp.reports.row_files import csv_blocks, json_blocks

    writing.write_blocks(path, json_blocks(tables) if path.suffix.lower() == ".json" else csv_blocks(tables))


COMMANDS = (evaluate, predict, export, decide)
