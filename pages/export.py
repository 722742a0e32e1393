"""Results out, sets for new inputs, and a predictor at a second site."""

import streamlit as st

from ecp.evaluation.aggregator_choice import takes_any_promise
from ecp.evaluation.methods import method_name
from ecp.inference.predictor import Predictor
from ecp.reports.commands import reproduction
from ecp.reports.exports import test_tables
from ecp.reports.report import html_report
from ecp.reports.row_files import csv_blocks, json_blocks
from ecp.store.provenance import InputKind
from ecp.ui import cache, clinic, uploads
from ecp.ui.navigation import path, read_only
from ecp.ui.prediction_table import prediction_table
from ecp.ui.second_site import keep, show_second_site
from ecp.ui.text import plain
from ecp.ui.topics import pick_topic
from ecp.ui.view import answer, current, download, table
from ecp.wording import count

view = current()
run, alpha, exploratory = view.run, view.alpha, st.session_state["exploratory"]


def exported() -> Predictor:
    """Returns the predictor of the sidebar's settings, or stops the page if they can make none."""
    if not takes_any_promise(view.settings.aggregator):
        st.info("The thesis's forms are for comparison only. Choose another aggregator to predict with.")
        st.stop()
    return cache.exported(run, view.settings, alpha, exploratory)


def show_results() -> None:
    """Offers the test results as files."""
    answer(f"Take away the results of {plain(method_name(run, view.settings))} on {plain(run.name)}, at α = {alpha:g}.")
    with st.container(horizontal=True):
        download(
            "Report",
            lambda: html_report(view.evaluation, alpha, exploratory),
            f"{run.name}-report.html",
            "One HTML file that opens offline.",
        )
        download(
            "Sets as CSV",
            lambda: b"".join(csv_blocks(test_tables(view.evaluation, alpha))),
            f"{run.name}-sets.csv",
            "One row for each test case.",
        )
        download(
            "Sets as JSON",
            lambda: b"".join(json_blocks(test_tables(view.evaluation, alpha))),
            f"{run.name}-sets.json",
            "One record for each test case.",
        )
    st.caption(
        "Every table has its own CSV button, and the camera above every chart saves it as SVG. "
        "These commands give the same figures:"
    )
    st.code("\n".join(reproduction(run, view.settings, alpha)), "bash", wrap_lines=True)


def show_prediction() -> None:
    """Gives sets for new cases, and offers to store the predictor."""
    st.subheader("Predict for new cases", anchor=False)
    predictor = exported()
    if not predictor.scorer.takes_new_inputs:
        st.info(
            "This example stores these members' scores but not their weights. Go back to the defaults, "
            "or train a run of your own."
        )
        st.stop()
    st.caption(predictor.calibration_rows.sentence)
    if run.input_kind is InputKind.IMAGE:
        st.page_link(path("viewer"), label="Drop images into the viewer", icon=":material/radiology:")
    elif files := st.file_uploader(
        "New cases",
        accept_multiple_files=True,
        key="new",
        type=["csv", "tsv", "txt", "xlsx", "xls", "ods", "parquet", "arff", "npz", "npy"],
        help="A table with the run's feature columns or, for an imported run, its models' scores.",
    ):
        within = clinic.choose_stratum(predictor, "cases without that column", "new") if view.settings.within else None
        prediction = predictor.predict(*uploads.saved(files), alpha=alpha, within=within)
        st.caption(plain(" ".join([str(prediction.statement), *prediction.notes])))
        if prediction.unfamiliar is not None and prediction.unfamiliar.any():
            st.warning(
                f"{count(int(prediction.unfamiliar.sum()), 'case')} unlike the calibration cases: "
                "the guarantee may not apply to them."
            )
        table(prediction_table(prediction), "new-sets")

    if not read_only():
        st.subheader("Keep it as a predictor", anchor=False)
        st.caption(
            "A predictor holds weights and calibration, but no row, id or image. "
            "Hand its folder to someone who may not see the data."
        )
        keep(predictor, f"{run.name}-predictor")


hint = "Take results and a predictor away, or check and recalibrate a predictor on another site's cases."
topic = pick_topic("Task", ["Export", "Second site"], "task", hint)
if topic == "Second site":
    show_second_site(exported())
else:
    show_results()
    show_prediction()
