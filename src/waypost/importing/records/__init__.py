"""Reads records from CSV, TSV, JSON, JSONL and lines of text. Start at read.py."""
