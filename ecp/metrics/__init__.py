"""Set metrics, curves and reliability, from plain arrays."""
