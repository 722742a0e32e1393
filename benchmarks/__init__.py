"""Times ecp beside its peers, in one run: `python -m benchmarks [PART...]`. docs/speed.md has the figures."""
