"""Turns plans, pipelines and records into tasks, and takes in later edits to them."""
