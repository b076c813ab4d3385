"""Other people's plans in, steps out."""
