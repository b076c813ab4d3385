"""The text that waypost gives an agent. Pure functions: the same state gives the same bytes."""
