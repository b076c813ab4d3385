"""What the command line, hooks, `run`, the report and the frameworks need of tasks beyond the library's methods.

All of it goes through `Task.transact`. None of it is promised to other programs.
"""
