"""The frame, controls and caching that pages share."""
