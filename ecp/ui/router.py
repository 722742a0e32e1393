"""The script that Streamlit runs for every page."""

from pathlib import Path

import streamlit as st

from ecp.inference.prediction import NOTICE
from ecp.ui import link, memory, sidebar
from ecp.ui.alerts import show_error
from ecp.ui.navigation import PAGES, WITHOUT_SIDEBAR, path
from ecp.ui.view import name_charts

memory.spare_imports()
st.set_page_config(page_title="ecp", page_icon="🎯", layout="wide")
page = st.navigation(
    {
        section: [
            st.Page(path(name), title=title, icon=f":material/{icon}:" if icon else None, default=name == "overview")
            for name, title, icon in pages
        ]
        for section, pages in PAGES.items()
    },
    position="top",
)
clinical = page.url_path in [name for name, _, _ in PAGES["Radiology"]]
scripts = "".join(Path(__file__).with_name(name).read_text("utf-8") for name in ("history.js", "camera.js"))
heading = st.container(horizontal=True, vertical_alignment="center")
heading.title(page.title, anchor=False)
heading.html(f"<script>{scripts}</script>", width="content", unsafe_allow_javascript=True)
link.start()
has_sidebar = page.url_path not in WITHOUT_SIDEBAR
try:
    view = st.session_state["view"] = sidebar.draw() if has_sidebar else None
    name_charts(view.caption if view else "")
    if clinical or (view and view.run.radiology):
        heading.badge(NOTICE, icon=":material/science:", color="orange")
    page.run()
except (ValueError, OSError) as error:
    show_error(error, page.title, has_sidebar)
