"""Works through a whole task: `run` starts a fresh process for each unit, and `map` calls a function."""
