"""Checking a predictor on a site's own cases, and recalibrating it on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import streamlit as st

from ecp.conformal.taken_rows import owned_bytes
from ecp.datasets.options import Options
from ecp.figures.shift import movements
from ecp.inference.batch import Batch, read_batch
from ecp.inference.checking import Check, check_shift, why_uncheckable, with_promises
from ecp.inference.predictor import Predictor
from ecp.inference.promise_table import promise_table
from ecp.inference.recalibrating import lost_strata, recalibrate_on, too_few_examples
from ecp.store import folders
from ecp.ui import cache, clinic, link, uploads
from ecp.ui.navigation import read_only
from ecp.ui.text import plain
from ecp.ui.view import answer, chart, current, table
from ecp.wording import count

_MEANINGS = ["negative", "positive", "drop"]


@dataclass(frozen=True)
class _SiteCases:
    """A batch that a predictor has scored, with what follows from the two at any miss rate."""

    predictor: Predictor
    batch: Batch

    @property
    def nbytes(self) -> int:
        """The memory that it holds, for the cache."""
        return sum(map(owned_bytes, self.batch.outputs.scores)) + self.batch.truth.labels.nbytes

    def check(self, predictor: Predictor) -> Check:
        """Checks the predictor, which may since have got another miss rate."""
        return with_promises(self._shift, predictor, self.batch, predictor.alpha)

    def recalibrated(self, predictor: Predictor) -> Predictor:
        """Likewise recalibrates it."""
        new, shared = recalibrate_on(predictor, self.batch, predictor.alpha), self._recalibrated
        return replace(new, calibration=shared.calibration, error_figures=shared.error_figures)

    @cached_property
    def _shift(self) -> Check:
        return check_shift(self.predictor, self.batch)

    @cached_property
    def _recalibrated(self) -> Predictor:
        return recalibrate_on(self.predictor, self.batch, self.predictor.alpha)


def show_second_site(own: Predictor) -> None:
    """Asks for a predictor, by default the sidebar's `own`, and for a site's cases, and shows what they say of it."""
    opening = st.container()
    predictor = _choose_predictor(own)
    clinic.name_charts_after(predictor, predictor.alpha)
    # The sidebar's predictor is made afresh for each miss rate, which changes neither its scores nor its calibration.
    site = _ask_for_cases(predictor, current().run.uid if predictor is own else predictor.uid)
    with opening:
        if site is None:
            answer("A promise ends when the cases change. Give a site's own cases to see whether they have.")
            return
        cause = why_uncheckable(predictor, site.batch)
        found = None if cause else site.check(predictor)
        answer(plain(found.sentences()[0] if found else cause))
    if found:
        _show_check(found, predictor.provenance.radiology)
    if len(site.batch.labelled) and not read_only():
        _offer_recalibration(predictor, site)


def keep(predictor: Predictor, wished_name: str) -> None:
    """Asks for a name, and stores the predictor under it."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = "`ecp predict NAME INPUT` applies it."
        name = st.text_input("Name", folders.free_name(wished_name), key=f"predictor-{predictor.name}", help=hint)
        store = st.button("Store", type="primary", help="Nothing is overwritten.")
    if store:
        predictor.save(folder := folders.named(name.strip()))
        st.success(f"Stored in {plain(folder)}. {plain(predictor.statement(predictor.alpha))}")


def _choose_predictor(own: Predictor) -> Predictor:
    stored = folders.stored("predictor")
    name = st.selectbox(
        "Predictor",
        stored,
        None,
        placeholder=f"{own.name}, with the sidebar's settings",
        help="A stored predictor is checked at its own miss rate.",
        **link.choice("checked", [None, *stored]),
    )
    return cache.predictor_at(stored[name]) if name else own


def _ask_for_cases(predictor: Predictor, weights_uid: str) -> _SiteCases | None:
    if not predictor.scorer.takes_new_inputs:
        st.info("These members' scores are stored but not their weights. Go back to the defaults, or choose another.")
        return None
    left, right = st.columns(2)
    hint = (
        "Images or a zip of them, a table of features, or the members' scores. None may have trained or calibrated it."
    )
    inputs = left.file_uploader("The site's cases", accept_multiple_files=True, key="site-inputs", help=hint)
    hint = "A table with an id and the labels, for some or all of the cases. Without it only a shift can be found."
    labels = right.file_uploader("Their true labels, if known", key="site-labels", help=hint)
    options = _ask_for_options() if labels else Options()
    within = clinic.choose_stratum(predictor, "cases without that column", "site") if predictor.strata else None
    if not inputs:
        return None
    paths: tuple[Path, ...] = tuple(uploads.saved(inputs))
    label_file = uploads.saved([labels])[0] if labels else None
    calibration = weights_uid, predictor.name, predictor.default, predictor.calibration_rows

    def read() -> _SiteCases:
        return _SiteCases(predictor, read_batch(predictor, paths, label_file, options, within))

    with st.spinner("Scoring the cases…"):
        return cache.remember(None, ("site", calibration, paths, label_file, options, within), read)


def _ask_for_options() -> Options:
    with st.container(horizontal=True):
        row_id = st.text_input("Id column", key="site-id", help="The column that joins cases and labels, if not found.")
        labels = st.text_input("Label columns", key="site-columns", help="Likewise: a name, or a pattern with *.")
        group = st.text_input("Group column", key="site-group", help="The column of patients, if it is not found.")
        blank = st.selectbox("A blank label is", _MEANINGS, None, key="site-blank", help="Needed only if one is.")
        uncertain = st.selectbox("A label of −1 is", _MEANINGS, None, key="site-uncertain", help="Likewise.")
    columns = (labels.strip(),) if labels.strip() else ()
    return Options(columns, row_id.strip() or None, group.strip() or None, blank=blank, uncertain=uncertain)


def _show_check(found: Check, radiology: bool) -> None:
    show = st.info if found.passed else st.warning
    show(plain(" ".join(found.sentences()[1:])))
    if found.promises is not None:
        st.subheader("Each promise", anchor=False, help="Together they call one short by mistake in 5% of checks.")
        table(promise_table(found.promises), "promises", radiology)
    if found.movements is not None:
        st.subheader("What moved", anchor=False, help="At 50% the new cases score as the calibration cases did.")
        chart(movements(found.movements), "movements", notice=radiology)
    st.caption(plain(" ".join(found.notes)))


def _offer_recalibration(predictor: Predictor, site: _SiteCases) -> None:
    st.subheader("Recalibrate on these cases", anchor=False)
    new = site.recalibrated(predictor)
    cases = count(len(site.batch.labelled), "labelled input")
    st.caption(f"This makes a new predictor with the same weights, calibrated on the {cases}. The old one stays.")
    for sentence in [*lost_strata(predictor, new), *too_few_examples(new)]:
        st.warning(plain(sentence))
    st.markdown(plain(" ".join(new.error_figures().describe(new.alpha))))
    keep(new, new.name)
