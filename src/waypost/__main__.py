from waypost.cli import program

raise SystemExit(program())
