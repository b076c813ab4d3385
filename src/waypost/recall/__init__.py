"""Searches what was said in a conversation and recorded in a task."""
