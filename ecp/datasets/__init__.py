"""Readers that turn files into a Dataset."""
