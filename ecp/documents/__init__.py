"""Self-contained HTML documents, which open offline and load nothing."""
