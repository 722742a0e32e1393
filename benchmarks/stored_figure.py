"""The yardstick: a Streamlit page with a slider, which only draws a stored figure."""

import plotly.graph_objects as go
import streamlit as st


@st.cache_resource
def stored(step):
    return go.Figure({"x": list(range(50)), "y": [x * step % 17 for x in range(50)]})


st.title("Stored figure")
st.plotly_chart(stored(st.sidebar.slider("Miss rate allowed", 1, 50, 10)))
