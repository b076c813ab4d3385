"""The machine: files, locks, git, processes and the user's state folder."""
