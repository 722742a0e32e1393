"""Runs: training, storing and evaluating members' scores."""
