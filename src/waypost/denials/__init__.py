"""The patterns of a rule, and which tool calls they match. See docs/denials.md.

A hook imports this before every tool call while a pattern is in force, so it imports little.
"""
