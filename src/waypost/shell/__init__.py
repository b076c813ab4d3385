"""Reads POSIX and PowerShell command lines without running them."""
