"""A small package with four calls that Python 3.12 deprecates."""
