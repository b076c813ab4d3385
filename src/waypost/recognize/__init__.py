"""The checks: a task's state in, findings out. They change nothing."""
