"""Plotly figures from plain results. No Streamlit."""
