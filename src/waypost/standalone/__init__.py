"""Checks a progress file and an output file that an agent keeps by hand, with no task."""
