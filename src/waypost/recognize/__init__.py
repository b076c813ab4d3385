"""The witnesses to a loss. Each takes state and gives findings, and changes nothing."""
