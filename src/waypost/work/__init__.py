"""The parts of the loop that are too long for task.py."""
