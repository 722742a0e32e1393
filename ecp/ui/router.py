"""The script that Streamlit runs for every page."""

import streamlit as st

from ecp.paths import ROOT
from ecp.ui import sidebar
from ecp.ui.text import plain

PAGES = {
    "Explore": [
        ("overview", "Overview", "home"),
        ("tradeoffs", "Trade-offs", "scatter_plot"),
        ("labels", "Per-label coverage", "checklist"),
        ("reliability", "Reliability", "show_chart"),
        ("alpha", "α sensitivity", "tune"),
        ("cases", "Cases", "search"),
    ],
}

st.set_page_config(page_title="ecp", page_icon="🎯", layout="wide")
page = st.navigation(
    {
        section: [
            st.Page(ROOT / "pages" / f"{name}.py", title=title, icon=f":material/{icon}:", default=name == "overview")
            for name, title, icon in pages
        ]
        for section, pages in PAGES.items()
    },
    position="top",
)
try:
    st.title(page.title, anchor=False)
    sidebar.draw()
    page.run()
except (ValueError, OSError) as error:
    st.error(plain(error), icon=":material/error:")
