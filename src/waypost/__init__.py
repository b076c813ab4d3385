"""waypost lets AI agents survive context loss."""
