"""The conversation layer: what a transcript's events add up to. waypost keeps no copy of it."""
