"""What a hook does on every host."""
