"""Renders an audit as one HTML page that needs nothing else."""

import time
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from waypost._version import __version__
from waypost.report import clock, run_view
from waypost.report.audit import Audit
from waypost.report.chart import Chart
from waypost.report.listing import words
from waypost.report.work import MOST_PHASES
from waypost.text import count, dollars, one_line


def render(audit: Audit) -> Iterator[str]:
    templates = _templates()
    style = templates.get_template("style.css").render()
    return templates.get_template("page.html").generate(
        audit=audit,
        chart=Chart(audit.history, audit.work.counts.total),
        most_phases=MOST_PHASES,
        style=Markup(style),
        policy=_policy(style),
        version=__version__,
        now=time.time(),
    )


def is_report(path: str) -> bool:
    with open(path, "rb") as file:
        head = file.read(2000)
    return head.lstrip().startswith(b"<!DOCTYPE html>") and b": waypost report</title>" in head


def _policy(style: str) -> str:
    """Allows this one style sheet and nothing else, as a second defence behind escaping."""
    digest = b64encode(sha256(style.encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"


def _templates() -> Environment:
    loader = PackageLoader("waypost.report")
    found = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    found.filters |= {"stamp": clock.stamp, "duration": clock.duration, "number": "{:,}".format}
    found.filters |= {"words": words, "one_line": one_line, "counted": count}
    found.filters |= {"dollars": dollars, "figures": run_view.figures, "unreported": run_view.unreported}
    return found
