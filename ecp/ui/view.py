"""What the sidebar has chosen, and the parts that several pages draw from it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ecp.conformal.answers import NOT_ASSESSED, NOT_LISTED, RULED_IN, RULED_OUT, UNDECIDED
from ecp.conformal.arrays import Ints
from ecp.conformal.guarantees import GUARANTEES
from ecp.evaluation import label_tables
from ecp.evaluation.aggregator_choice import takes_any_promise
from ecp.evaluation.evaluation import PRESCRIBED_SPLIT_KEPT, Evaluation
from ecp.evaluation.methods import method_name
from ecp.evaluation.statement import Assumptions
from ecp.evaluation.verdicts import Verdict
from ecp.figures.style import CONFIG, with_caption, with_note
from ecp.inference.prediction import NOTICE
from ecp.metrics.sets import TITLES, SetOutcomes
from ecp.reports.exports import to_csv
from ecp.store.run import Run
from ecp.store.settings import Settings
from ecp.ui import cache, link
from ecp.ui.text import badges, plain
from ecp.wording import count, percent

T = TypeVar("T")
R = TypeVar("R")
SECONDS_BETWEEN_DRAWINGS = 2
"""The browser shares the processor with the work, so results so far are drawn no more often."""


@dataclass(frozen=True)
class View:
    """The run, settings and alpha that the sidebar has chosen."""

    run: Run
    settings: Settings
    alpha: float

    @property
    def evaluation(self) -> Evaluation:
        """Their evaluation, from the shared cache."""
        return cache.evaluation(self.run, self.settings)

    @cached_property
    def outcomes(self) -> SetOutcomes:
        """The sets compared with the truth."""
        return self.evaluation.outcomes(self.alpha)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the test rows bear out the promise."""
        return self.evaluation.verdict(self.alpha)

    @property
    def aim(self) -> float:
        """The coverage that alpha asks for. One of the thesis's forms may promise less."""
        return GUARANTEES[self.settings.guarantee].target(self.alpha)

    @property
    def metric(self) -> str:
        """The metric that measures the promise. Unlike `verdict`, it needs no evaluation."""
        return GUARANTEES[self.settings.guarantee].metric

    @property
    def caption(self) -> str:
        """The run, ensemble, guarantee and alpha, for a saved chart."""
        chosen = chart_caption(self.run.name, self.settings, self.alpha)
        ensemble = f"Ensemble: {method_name(self.run, self.settings)}."
        if takes_any_promise(self.settings.aggregator) or self.evaluation.has_full_guarantee(self.alpha):
            return f"{chosen} {ensemble}"
        bound = self.evaluation.promised(self.alpha)
        real = f"is only sure to cover {percent(bound)}" if bound else "has no guarantee"
        return f"{chosen} {ensemble} This form {real}."

    @property
    def unit(self) -> str:
        """What counts once in a calibration: "case", "patient" or "group"."""
        return self._assumptions.unit

    @property
    def calibration_count(self) -> str:
        """How much there is to calibrate on, with its unit: "500 cases", or "300 patients (450 images)"."""
        calibration = self.evaluation.calibration
        units = count(int(calibration.units.max()) + 1, self.unit)
        if self.run.groups is None:
            return units
        return f"{units} ({count(len(calibration.labels), self._assumptions.row_noun)})"

    @cached_property
    def _assumptions(self) -> Assumptions:
        return Assumptions.of(self.run)

    def label_name(self, column: int | None) -> str:
        """Returns a label's title, or nothing for None."""
        return "" if column is None else self.run.vocabulary.titles[column]


def current() -> View:
    """Returns the view that the sidebar last drew."""
    return st.session_state["view"]


def answer(sentence: str) -> None:
    """Shows the sentence that a page opens with."""
    st.markdown(f"##### {sentence}", anchors=False)
    if (view := st.session_state.get("view")) and view.run.prescribed and view.settings.split:
        st.caption(PRESCRIBED_SPLIT_KEPT)


def chart_caption(run: str, settings: Settings, alpha: float) -> str:
    """Names a run, its guarantee and its alpha."""
    qualifications = [
        settings.confidence and f"with {percent(settings.confidence)} confidence",
        settings.within and f"within each {settings.within}",
        settings.critical and f"with {count(len(settings.critical), 'critical label')}",
    ]
    guarantee = ", ".join([settings.guarantee, *(str(words) for words in qualifications if words)])
    split = f", split {settings.split}" if settings.split else ""
    return f"Run: {run}{split}. Guarantee: {guarantee}, α = {alpha:g}."


def name_charts(caption: str) -> None:
    """Sets the caption with which the page's charts are saved, from here on. The router starts with the sidebar's."""
    st.session_state["chart_caption"] = caption


def chart(figure: go.Figure, key: str, on_click: Callable[..., None] | None = None, notice: bool = False) -> None:
    """Shows a figure. `on_click` gets the clicked point's `customdata`. Radiology charts carry the notice."""

    def clicked() -> None:
        points = [point for point in st.session_state[f"chart-{key}"].selection.points if "customdata" in point]
        if points and on_click:
            on_click(*points[0]["customdata"])

    figure = with_note(figure, NOTICE) if notice or _radiology() else figure
    figure = with_caption(figure, key, st.session_state.get("chart_caption", ""))
    st.plotly_chart(
        figure, key=f"chart-{key}", on_select=clicked if on_click else "ignore", selection_mode="points", config=CONFIG
    )


def table(frame: pd.DataFrame, name: str, notice: bool = False, **options: Any) -> None:
    """Shows a table, with a button for its CSV file. Columns that are named after metrics get their titles."""
    frame, notice = frame.rename(columns=TITLES), notice or _radiology()
    numbers = {
        column: st.column_config.NumberColumn(format="%.3f")
        for column, kind in frame.dtypes.items()
        if kind.kind == "f"
    }
    options["column_config"] = numbers | options.get("column_config", {})
    st.dataframe(
        frame,
        height="content" if len(frame) <= 25 else 420,
        hide_index=frame.index.dtype.kind in "iu",
        placeholder="–",
        **options,
    )
    download("CSV", lambda: to_csv(frame, notice), f"{name}.csv", "This table, at full precision.", "tertiary")


def download(
    title: str,
    content: str | bytes | Callable[[], str | bytes],
    file: str,
    explanation: str,
    kind: Literal["primary", "secondary", "tertiary"] = "secondary",
) -> None:
    """Shows a download button. `content` may be a function, which is then called only on a click."""
    st.download_button(
        title,
        content,
        file,
        key=f"download-{file}",
        help=explanation,
        on_click="ignore",
        type=kind,
        icon=":material/download:",
    )


def gather(
    items: Sequence[T], compute: Callable[[T], R], draw: Callable[[list[R], str], object] | None = None
) -> list[R]:
    """Each item's result. Where that takes a while, a progress bar shows, and `draw` gets the results so far."""
    results: list[R] = []
    bar, so_far = st.empty(), st.empty()
    shown_from = next_drawing = time.monotonic() + 0.25
    for item in items:
        results.append(compute(item))
        if len(results) == len(items) or time.monotonic() < shown_from:
            continue
        bar.progress(len(results) / len(items), f"Measuring {len(results):,} of {len(items):,}…")
        if draw and time.monotonic() > next_drawing:
            with so_far:
                draw(results, f"so-far-{len(results)}")
            next_drawing = time.monotonic() + SECONDS_BETWEEN_DRAWINGS
    bar.empty()
    so_far.empty()
    return results


def _radiology() -> bool:
    return bool((view := st.session_state.get("view")) and view.run.radiology)


def never_ruled_out(view: View) -> None:
    """Lists the labels that are in every set, if there are any."""
    labels = label_tables.never_ruled_out(view.evaluation, view.alpha)
    if len(labels):
        title = f"{count(len(labels), 'label')} cannot be ruled out: too few calibration examples"
        with st.expander(title, icon=":material/help:"):
            where = plain(label_tables.where_never_ruled_out(view.settings.within))
            st.caption(
                f"They are in {where}, and count in the set size. More examples or a larger α would change that."
            )
            table(labels, "cannot-rule-out")


def case_answers(view: View, row: int, case: pd.DataFrame, most: int) -> None:
    """Shows what may be said of each label for one test row, from its `case_table`, beside its true labels."""
    for word, colour in ((RULED_IN, "green"), (UNDECIDED, "blue"), (NOT_ASSESSED, "gray")):
        if len(labels := case.label[case.answer == word]):
            st.markdown(f"**{word.capitalize()}:** {badges(labels, colour, most)}")
    for word in (RULED_OUT, NOT_LISTED):
        if number := int((case.answer == word).sum()):
            st.markdown(f"**{word.capitalize()}:** {count(number, 'label')}")
    if (cleared := view.evaluation.answers(view.alpha, slice(row, row + 1)).cleared) is not None:
        st.markdown(f"**Triage:** {'cleared as normal' if cleared[0] else 'not cleared'}")
    found, missed = case.label[case.true & case.in_set], case.label[case.true & ~case.in_set]
    reference = f"{badges(found, 'blue', most)} {badges(missed + ' (missed)', 'red', most)}"
    st.markdown(f"**Reference labels:** {reference.strip() or 'none'}")


def pick_label(view: View, title: str, placeholder: str, key: str, explanation: str) -> int | None:
    """Asks for a label, and returns its column or None."""
    columns = range(len(view.run.vocabulary.ids))
    held = link.choice(key, [None, *columns], view.label_name)
    return st.selectbox(title, columns, None, view.label_name, help=explanation, placeholder=placeholder, **held)


def pick_case(view: View, rows: Ints) -> int | None:
    """Returns one of the given test rows, with buttons for the previous and the next. The link holds its id."""
    ids = [view.run.ids[row] for row in view.evaluation.rows[rows]]
    chosen = st.selectbox(
        f"Case (of {len(ids):,})",
        ids,
        None,
        placeholder=ids[0] if ids else "None",
        help="Type to search by id.",
        **link.choice("case", [None, *ids]),
    )
    place = ids.index(chosen) if chosen in ids else 0
    for title, icon, other in (("Previous", "chevron_left", place - 1), ("Next", "chevron_right", place + 1)):
        exists = 0 <= other < len(ids)
        goto = {"case": ids[other] if exists else None}
        st.button(
            title,
            icon=f":material/{icon}:",
            disabled=not exists,
            on_click=st.session_state.update,
            kwargs=goto,
            help=f"The {title.lower()} case.",
        )
    return int(rows[place]) if ids else None
