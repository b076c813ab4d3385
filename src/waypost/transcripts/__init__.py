"""Hosts' transcripts in, one stream of events out. Nothing here ever changes a transcript."""
