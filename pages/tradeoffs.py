"""Which method gives the shortest sets for its coverage."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from ecp.figures.tradeoffs import equal_coverage_chart, front_chart
from ecp.metrics.sets import TITLES
from ecp.runs.methods import rivals
from ecp.runs.text import percent
from ecp.ui import cache, sidebar
from ecp.ui.text import plain
from ecp.ui.view import answer, chart, current, gather, table

view = current()
alpha, metric = view.alpha, view.verdict.metric
methods = rivals(view.run, view.settings)

curves = gather(
    methods, partial(cache.curve, view.run), lambda found, key: chart(front_chart(found, metric, alpha, True), key)
)


def adopt(place: int, chosen_alpha: float) -> None:
    sidebar.adopt(curves[int(place)].settings, chosen_alpha)


sizes = [curve.size_at_coverage(metric, 1 - alpha) for curve in curves]
level = f"{percent(1 - alpha)} {TITLES[metric].lower()}"
valid = np.where([curve.settings.thesis for curve in curves], np.nan, sizes)
if np.isnan(valid).all():
    answer(f"No method lands on exactly {level} at any α, so they cannot be compared there. Try another α.")
else:
    best = int(np.nanargmin(valid))
    yours = f", against {sizes[0]:.2f} for your settings" if best and not np.isnan(sizes[0]) else ""
    answer(
        f"At the same {level}, {plain(curves[best].name)} has the shortest guaranteed sets: "
        f"{sizes[best]:.2f} labels{yours}."
    )
st.caption("Measured on the test cases, where small differences are noise. Click a point to adopt its settings.")

left, right = st.columns(2, gap="large")
with left:
    st.subheader("Coverage against set size", anchor=False, help="Every method at several α. Up and left is better.")
    chart(front_chart(curves, metric, alpha, over_alpha=True), "front", adopt)
with right:
    warning = "A method can gain F1 by covering less than it should, so read this with the comparison below."
    st.subheader(f"Macro-F1 against set size, at α = {alpha:g}", anchor=False, help=warning)
    chart(front_chart(curves, "macro_f1", alpha, over_alpha=False), "f1", adopt)

st.subheader(f"Set size at exactly {level}", anchor=False)
st.caption("Each method is read at the α where it achieves that coverage, so none wins by covering less.")
chart(equal_coverage_chart(curves, sizes, alpha), "equal", adopt)

with st.expander("The figures"):
    shown_metrics = dict.fromkeys([metric, "label_coverage", "case_coverage", "set_size", "macro_f1"])
    figures = pd.DataFrame(
        {
            "Method": [curve.name for curve in curves],
            "Promises": [percent(p) if (p := c.promised[c.alphas.index(alpha)]) else "nothing" for c in curves],
            **{TITLES[name]: [curve.at(alpha, name) for curve in curves] for name in shown_metrics},
            "Size at equal coverage": sizes,
        }
    )
    table(figures, "trade-offs")
