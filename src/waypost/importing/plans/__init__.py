"""Reads Markdown, JSON and pipeline plans. Start at read.py."""
