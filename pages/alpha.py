"""What a stricter or looser promise costs."""

import math

import streamlit as st

from ecp.evaluation.verdicts import expected_bands, headline
from ecp.figures.coverage import coverage_over_alpha, metrics_over_alpha
from ecp.ui import cache, link, sidebar
from ecp.ui.text import plain
from ecp.ui.view import answer, chart, current
from ecp.wording import count, percent, share

view = current()
run, alpha, evaluation = view.run, view.alpha, view.evaluation
curve = cache.curve(run, view.settings, ("micro_f1", "sample_f1"))
bands = cache.remember(run, ("bands", view.settings), lambda: expected_bands(evaluation))

stricter = curve.alpha_nearest(alpha / 2)
cost = f"; {percent(curve.target_at(stricter))} takes {curve.at(stricter, 'set_size'):.1f}" if stricter < alpha else ""
answer(f"A target of {percent(view.aim)} takes {curve.at(alpha, 'set_size'):.1f} labels a case{cost}.")
st.caption(f"{plain(headline(evaluation, alpha))} The band is for each α alone: a curve may leave it here and there.")

left, right = st.columns([3, 2], gap="large")
with left:
    st.subheader("Achieved against target coverage", anchor=False, help="The band belongs to the thick line.")
    chart(coverage_over_alpha(curve, evaluation.metric, bands, alpha), "coverage")
with right, st.container(border=True):
    st.subheader("What can be promised with a short list?", anchor=False)
    most = st.number_input(
        "At most this many labels a case, on average",
        1,
        help="Finds the strictest α whose sets are that short on the test cases.",
        **link.number("most", max(1, math.floor(curve.at(0.2, "set_size"))), 1, math.inf),
    )
    best = curve.alpha_within(most)
    if best is None:
        st.markdown(
            f"Not even {percent(curve.targets[-1])}: that takes {curve.at(curve.alphas[-1], 'set_size'):.1f} labels."
        )
        st.caption("The per-case guarantee usually gives the shortest lists.")
    else:
        promised = evaluation.promised(best)
        st.metric(f"With {count(most, 'label')} you can promise", percent(promised) if promised else "nothing")
        st.caption(
            f"That is α = {best:g}. On the test cases it gives {curve.at(best, 'set_size'):.1f} labels, "
            f"{share(curve.at(best, 'label_coverage'))} label coverage and "
            f"{share(curve.at(best, 'case_coverage'))} case coverage. "
            "It was picked from test results, so using it marks the settings as exploratory."
        )
        st.button(
            f"Use α = {best:g}", on_click=sidebar.adopt, args=(view.settings, best), help="Sets α in the sidebar."
        )

left, right = st.columns(2, gap="large")
with left:
    st.subheader("Set size", anchor=False)
    chart(metrics_over_alpha(curve, ["set_size"], "Labels in an average set", alpha), "sizes")
with right:
    st.subheader("F1", anchor=False)
    chart(metrics_over_alpha(curve, ["macro_f1", "micro_f1", "sample_f1"], "F1", alpha), "f1")
