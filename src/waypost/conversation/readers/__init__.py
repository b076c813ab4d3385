"""What the readers of all transcript formats share, and the readers of pasted text. None changes a transcript."""
