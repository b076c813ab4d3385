"""Puts waypost into each host's own files, takes it out again, and finds out why it is silent."""
