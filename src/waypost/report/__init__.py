"""Shows a task to the user: `status`, `log`, exports and the HTML report."""
