"""The HTML report, from which the user audits a run."""
