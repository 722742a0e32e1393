"""What the sidebar has chosen, and the parts that several pages draw from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from ecp.conformal.arrays import Ints
from ecp.metrics.sets import Tally
from ecp.runs import details
from ecp.runs.evaluation import Evaluation, Verdict
from ecp.runs.run import Run
from ecp.runs.settings import Settings
from ecp.ui import cache
from ecp.ui.text import count


@dataclass(frozen=True)
class View:
    run: Run
    settings: Settings
    alpha: float

    @property
    def evaluation(self) -> Evaluation:
        return cache.evaluation(self.run, self.settings)

    @cached_property
    def tally(self) -> Tally:
        return self.evaluation.tally(self.alpha)

    @cached_property
    def verdict(self) -> Verdict:
        return self.evaluation.verdict(self.alpha)

    def label_name(self, column: int | None) -> str:
        return "" if column is None else self.run.vocabulary.titles[column]


def current() -> View:
    return st.session_state["view"]


def answer(sentence: str) -> None:
    """The sentence that a page opens with."""
    st.markdown(f"##### {sentence}", anchors=False)


def chart(figure: go.Figure, key: str, on_click: Callable[..., None] | None = None) -> None:
    """`on_click` gets the clicked point's `customdata`."""

    def clicked() -> None:
        points = [point for point in st.session_state[key].selection.points if "customdata" in point]
        if points and on_click:
            on_click(*points[0]["customdata"])

    config: dict[str, Any] = {"displaylogo": False, "showSendToCloud": False}
    config["modeBarButtonsToRemove"] = ["select2d", "lasso2d"]
    config["toImageButtonOptions"] = {"format": "svg", "filename": key}
    st.plotly_chart(
        figure, key=key, on_select=clicked if on_click else "ignore", selection_mode="points", config=config
    )


def never_ruled_out(view: View) -> None:
    table = details.never_ruled_out(view.evaluation, view.alpha)
    if len(table):
        title = f"{count(len(table), 'label')} cannot be ruled out: too few calibration examples"
        with st.expander(title, icon=":material/help:"):
            st.caption(
                "They are in every set and count in the set size. More examples or a larger α would change that."
            )
            st.dataframe(table, hide_index=True)


def pick_label(view: View, title: str, placeholder: str, key: str, explanation: str) -> int | None:
    columns = range(len(view.run.vocabulary.ids))
    return st.selectbox(
        title, columns, None, view.label_name, key, explanation, placeholder=placeholder, bind="query-params"
    )


def pick_case(view: View, rows: Ints) -> int | None:
    """One of the given test rows, with buttons for the previous and the next. The link holds its id."""
    ids = [view.run.ids[row] for row in view.evaluation.rows[rows]]
    chosen = st.selectbox(
        f"Case (of {len(ids):,})",
        ids,
        None,
        key="case",
        placeholder=ids[0] if ids else "None",
        help="Type to search by id.",
        bind="query-params",
    )
    place = ids.index(chosen) if chosen in ids else 0
    for title, icon, other in (("Previous", "chevron_left", place - 1), ("Next", "chevron_right", place + 1)):
        exists = 0 <= other < len(ids)
        goto = {"case": ids[other] if exists else None}
        st.button(title, icon=f":material/{icon}:", disabled=not exists, on_click=st.session_state.update, kwargs=goto)
    return int(rows[place]) if ids else None
