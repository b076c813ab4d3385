"""The only code that reads or writes .waypost/. docs/format.md specifies the files."""
