"""The dashboard: `streamlit run app.py`.

The script is the router in ecp/ui. Were it this file, Streamlit would serve a first
request for a deep link straight from pages/, without the navigation and the sidebar.
"""

from pathlib import Path

import streamlit as st

import ecp

app = st.App(Path(ecp.__file__).parent / "ui" / "router.py")
