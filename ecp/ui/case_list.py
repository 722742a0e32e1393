"""Finding a case in the viewer: filters, a search by id, and a strip of thumbnails."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from ecp.conformal.arrays import Bools
from ecp.store.run import Run
from ecp.ui import cache, desk, link
from ecp.ui.clinic import Clinic
from ecp.ui.exhibits import Exhibit, RunCases
from ecp.ui.text import plain

PER_PAGE = 8
ALL, MISSED, RULED_IN, CLEARED, BOXED = "All", "Missed a label", "Ruled in", "Cleared", "With a box"
state = st.session_state


def filtered_cases(clinic: Clinic, paths: Sequence[Path | None]) -> tuple[RunCases, int | None]:
    """Draws the sidebar's filters. It returns the test cases that pass, those with an image first, and their label."""
    run = clinic.run
    assert run
    rows, titles = clinic.test_rows, run.vocabulary.titles
    kinds = cache.remember(run, ("viewer filters", clinic.alpha), lambda: _Filters.of(clinic, run)).cells
    kind = st.sidebar.selectbox(
        "Show", list(kinds), help="Those with an image come first.", **link.choice("viewer_filter", kinds)
    )
    title = st.sidebar.selectbox(
        "With the true label",
        titles,
        None,
        help="Only cases that have it.",
        placeholder="Any",
        **link.choice("finding", [None, *titles]),
    )
    label = titles.index(title) if title else None
    passing = rows[kinds[kind].any(axis=1) if label is None else kinds[kind][:, label] & run.labels[rows, label]]
    without_image = [paths[row] is None for row in passing]
    return RunCases(run, passing[np.argsort(without_image, kind="stable")], paths), label


@dataclass(frozen=True)
class _Filters:
    """For each filter, the test rows and labels that it is about, (n, L)."""

    cells: dict[str, Bools]

    @property
    def nbytes(self) -> int:
        return sum(cells.nbytes for cells in self.cells.values())

    @classmethod
    def of(cls, clinic: Clinic, run: Run) -> "_Filters":
        rows, answers = clinic.test_rows, clinic.test_answers()
        truth = run.labels[rows]
        cells = {ALL: np.ones_like(truth), MISSED: truth & ~answers.sets}
        if answers.ruled_in is not None:
            cells[RULED_IN] = answers.ruled_in & run.vocabulary.abnormal
        if answers.cleared is not None:
            cells[CLEARED] = cells[ALL] & answers.cleared[:, None]
        if run.boxes:
            cells[BOXED] = cells[ALL] & np.array([[run.ids[row] in run.boxes] for row in rows])
        return cls(cells)


def pick(cases: Sequence[Exhibit], noun: str) -> int:
    """Draws a search by id with buttons for the previous and the next, and returns the chosen case's place.

    The link holds a run's case. It never holds the name of a user's file, which may name a patient.
    """
    if isinstance(cases, RunCases):
        titles = [cases.run.ids[row] for row in cases.rows]
    else:
        titles = [case.title for case in cases]
    key, mine = _key(cases), desk.current()
    if key == "own_image":
        state[key] = mine.shown if mine.shown in titles else titles[-1]
        held: dict[str, Any] = {"key": key}
    else:
        held = link.choice(key, titles)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        chosen = st.selectbox(
            "Case",
            titles,
            on_change=lambda: _open(key, state[key]),
            help="Type to search by id.",
            label_visibility="collapsed",
            width=250,
            **held,
        )
        place = titles.index(chosen)
        for title, icon, other in (("Previous", "chevron_left", place - 1), ("Next", "chevron_right", place + 1)):
            st.button(
                title,
                help=f"The {title.lower()} case.",
                on_click=_open,
                args=(key, titles[other % len(titles)]),
                icon=f":material/{icon}:",
                disabled=not 0 <= other < len(titles),
            )
        st.caption(f"{place + 1:,} of {len(titles):,} {noun}{'s' if len(titles) > 1 else ''}", width="content")
    return place


def strip(cases: Sequence[Exhibit], place: int) -> None:
    """Shows thumbnails of the cases around the chosen one."""
    start = place // PER_PAGE * PER_PAGE
    near = {other: cases[other] for other in range(start, min(start + PER_PAGE, len(cases)))}
    with st.container(horizontal=True, gap="xsmall"):
        for other, case in near.items():
            if case.source and len(cases) > 1:
                with st.container(gap="xxsmall", width=84):
                    st.image(case.thumbnail, width=84)
                    kind = "primary" if other == place else "secondary"
                    st.button(
                        f"{other + 1:,}",
                        f"exhibit-{other}",
                        f"Open {plain(case.title)}.",
                        _open,
                        (_key(cases), case.title),
                        type=kind,  # type: ignore[arg-type]
                        width="stretch",
                        size="small",
                    )


def _key(cases: Sequence[Exhibit]) -> str:
    return "own_image" if cases[0].upload_id else "film"


def _open(key: str, title: str) -> None:
    state[key] = title
    if key == "own_image":
        desk.current().shown = title
