"""Aggregators, guarantees and their bounds. NumPy and SciPy only, and nothing else of ecp."""
