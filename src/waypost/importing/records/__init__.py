"""Other people's tables and lists in, records out: one file per format."""
