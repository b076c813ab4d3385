"""What is outside waypost: git, the files that steps write, and the commands that verify them."""
