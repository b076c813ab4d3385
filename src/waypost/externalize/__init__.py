"""The store: the only code that reads or writes a task's files. docs/format.md specifies them.

Its interface is Store, TaskState and PhaseLog. Offsets, caches and raw journal entries stay below those.
"""
