"""Whose fault a failure is: the attempt's, the provider's (an outage) or the set-up's (fatal).

An outage is retried without limit, so only plain statements count as one, and only in a process's last words.
"""

import json
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from waypost.masking import masked
from waypost.model import Unit
from waypost.runner.job import ProcessResult, Result
from waypost.runner.reset_time import reset_time
from waypost.system.encoding import open_text

TIMED_OUT = "The process ran out of time and was ended."

_TEMPORARY_FAILURE = 75  # EX_TEMPFAIL
_QUOTED_CHARACTERS = 2000
_MASKED_CHARACTERS = 20_000  # more than is quoted, because half a secret may not be recognized
_FILE_CHARACTERS = 1_000_000
_LAST_LINES = 3

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_STATUS = r"(?:\bhttp(?:/[\d.]+)?(?: ?error)?|\bstatus(?:[ _]?code)?|\berror code|\bapi ?error|\"code\")[\"':= (]+"
_OUTAGE = re.compile(
    rf"""{_STATUS}(?:408|429|5\d\d)\b(?![.,]\d)|\b(?:RateLimit|Overloaded|APIConnection|APITimeout)Error\b"""
    r"|\b(?:rate_limit_(?:error|exceeded)|usage_limit_reached|overloaded_error|resource_exhausted)\b"
    r"|\bThrottlingException\b"
    r"|\brate[ -]limit(?:ed\b| (?:was |has been |is )?(?:exceeded|reached|hit|error)\b)"
    r"|\b(?:hit|reached|exceeded) (?:[\w'-]+ ){0,3}(?:rate|usage|session|weekly|daily) limit\b|\bhit your limit\b"
    r"|\b(?:usage|weekly|session|\d-hour) limit (?:has been )?reached|\bquota will reset|\bexhausted your (?:daily|cap)"
    r"|\btoo many requests\b|\b(?:is|are|currently|error:|529) overloaded\b|\bexperiencing high (?:demand|load)"
    r"|\bis at capacity\b|\bservice (?:temporarily )?unavailable\b|\bbad gateway\b|\bgateway time-?out\b"
    r"|\binternal server error\b|\b(?:ECONNRESET|ECONNREFUSED|ETIMEDOUT|EAI_AGAIN|ENETUNREACH)\b"
    r"|\bconnection (?:error|reset|refused|aborted)\b|\bstream disconnected\b|\bsocket hang up\b|\bfetch failed\b"
    r"|\b(?:unable to|cannot|could not) connect to (?:the )?(?:api|[\w ]*provider)\b|\berror sending request\b"
    r"|\btemporary failure in name resolution\b",
    re.IGNORECASE,
)
# From a plain command, these could be about anything.
_HOSTS_OUTAGE = re.compile(
    r"\b(?:request|connection|operation) timed out\b"
    r"|\b(?:hit|reached) your (?:(?!context|token|output|turn)\S+ ){0,3}limit\b",
    re.IGNORECASE,
)
# An empty account is reported with a 429 too, but waiting does not fill it.
_UNPAID = re.compile(
    r"insufficient_quota|credit balance is too low|quota exceeded\. check your plan"
    r"|\bout of (?:\w+ ){0,2}(?:credits|usage)\b|\binsufficient (?:credits|balance|funds)\b"
    r"|\bspend(?:ing)? (?:cap|limit)\b|\bhit your (?:\S+ ){0,3}budget\b|\busage is paused\b|\bupgrade to plus:",
    re.IGNORECASE,
)
_FATAL = re.compile(
    rf"{_STATUS}40[123]\b|\b401 unauthorized\b|\b(?:invalid|incorrect|missing) (?:x-)?api[ _-]key|api key not valid"
    r"|\bnot logged in\b|\bplease run /login\b|\b(?:log|sign) ?in again\b|\bauthentication[ _](?:error|failed)"
    r"|\bfailed to authenticate\b|\bno authentication information\b|\bmissing environment variable\b"
    r"|\btrusted directory\b|\bunknown (?:option|argument)s?\b|\bunexpected argument\b|\bmodel[ _]?not[ _]?found"
    r"|\bissue with the selected model\b|\bmodel\b.{0,80}\b(?:does not exist|is not supported|is not available)",
    re.IGNORECASE,
)


def exited(ran: ProcessResult, units: Sequence[Unit] = (), folder: str = "") -> Result:
    """The failure of a process that says nothing in a format that we know.

    It may be quoting the `units`, or the files in `folder` that they name.
    """
    words = _end(ran.stderr.strip() or ran.stdout)
    last = _COLOUR.sub("", "\n".join(words.splitlines()[-_LAST_LINES:]))
    signs = [_letters(found[0]) for found in _OUTAGE.finditer(last)]
    quotable = [(one.id, one.title, one.text, one.data, _file_text(folder, one.data)) for one in units if signs]
    given = _letters(json.dumps(quotable))
    outage = ran.code == _TEMPORARY_FAILURE or (any(sign not in given for sign in signs) and not _UNPAID.search(last))
    failure = f"The process exited with code {ran.code}. {words}".strip()
    return Result("", failure, outage, resets=reset_time(last, time.time()) if outage else 0)


def reported(message: str, status: object = None) -> Result:
    """A failure in a host's own words, with the provider's HTTP status if the host passes that on."""
    evidence = f"{message[:_MASKED_CHARACTERS]}\nstatus {status}"
    resets = reset_time(evidence, time.time())
    unpaid = bool(_UNPAID.search(evidence) and not resets)  # an allowance that comes back can be waited for
    outage = not unpaid and any(sign.search(evidence) for sign in (_OUTAGE, _HOSTS_OUTAGE, _UNPAID))
    fatal = not outage and (unpaid or bool(_FATAL.search(evidence)))
    return Result("", _start(message) or "The host reported an error.", outage, fatal, resets=resets if outage else 0)


def denial(result: Result) -> str:
    """Say why an answer that was given without a tool does not count."""
    return (
        f"The agent was denied {', '.join(result.denied)}, so its answer does not count. The work has to be done"
        f" without that, unless the user allows it in the agent's flags. It said: {_start(result.text)}"
    )


def unfinished(ran: ProcessResult, *, began: bool) -> Result:
    """A host ended with neither a result nor an error. If it refused even to begin, it will refuse every unit."""
    if ran.code == 0:
        return Result("", f"The host exited before it had finished. {_end(ran.stderr)}".strip())
    result = exited(ran)
    killed = ran.code is None or not 0 < ran.code < 128
    if began or killed or result.outage:
        return result
    # The reason comes first when a page of usage follows it.
    lines = _COLOUR.sub("", ran.stderr).splitlines()
    reason = next((line for line in lines if _FATAL.search(line)), None)
    return result._replace(fatal=True, failure=_start(reason) if reason else result.failure)


def _file_text(folder: str, data: object) -> str:
    """The start of the file that a record names, if it is a path."""
    if isinstance(data, str) and os.path.isfile(path := os.path.join(folder, data)):
        with suppress(OSError), open(path, "rb") as file, open_text(file, path, errors="replace") as text:
            return text.read(_FILE_CHARACTERS)
    return ""


def _start(printed: str) -> str:
    return masked(printed.strip()[:_MASKED_CHARACTERS])[:_QUOTED_CHARACTERS]


def _end(printed: str) -> str:
    return masked(printed.strip()[-_MASKED_CHARACTERS:])[-_QUOTED_CHARACTERS:]


def _letters(text: str) -> str:
    """Leave out what quoting may change."""
    return re.sub(r"\\[nrt]|[\W_]", "", text.lower())
