"""The HTML report, from which a person audits a run."""
