"""The agent programs. Each is one folder here, and one line in registry.py."""
