"""This happened; what, if anything, do we say? A conversation that holds no task is never told to work on one."""

from waypost.externalize import lines
from waypost.hosts import copilot, holding, recollection, speech
from waypost.hosts.adapter import Happening
from waypost.rehydrate.asides import MARK

# A loss is named by its happening's kind, or by this: a compaction that needs the brief, but is already journalled.
_COMPACTED_AGAIN = "compacted again"


def respond(host: str, happened: Happening) -> str:
    match happened.kind:
        case "started" | "cleared" | "restarted" | "compacted":
            return _after_loss(host, happened)
        case "subagent":
            return speech.to_subagent(host, happened)
        case "prompt":
            return _at_prompt(host, happened)
        case "tool":
            holding.notice(happened)
            return _tell_owed(host, happened)
        case "stop":
            return "" if happened.subagent or happened.again else _at_stop(happened)


def _after_loss(host: str, happened: Happening) -> str:
    who = happened.who
    loss = _COMPACTED_AGAIN if happened.kind == "compacted" and happened.again else happened.kind
    if happened.kind == "started":
        recollection.forget_old()
    if happened.carries == "nothing":
        # A brief that is owed says more than an offer would, so only another brief replaces it.
        if who and (happened.kind == "compacted" or not recollection.owed(who)):
            recollection.owe(who, loss)
        return ""
    if happened.carries == "once" and who:
        # The text lasts one request, so it is owed, and repeated, until a hook can put it into the history for good.
        if _is_new_history(who, happened.history):
            recollection.owe(who, _COMPACTED_AGAIN)
        elif recollection.owed(who) == _COMPACTED_AGAIN:
            loss = _COMPACTED_AGAIN
        else:
            return ""
    return _tell(host, happened, loss)


def _at_prompt(host: str, happened: Happening) -> str:
    if happened.prompt.lstrip().startswith(MARK):  # some hosts send our own reminder round as a prompt
        return ""
    if happened.who:
        _new_turn(host, happened.who)
    return _tell_owed(host, happened) or ("" if happened.subagent else speech.position(happened))


def _tell_owed(host: str, happened: Happening) -> str:
    loss = recollection.collect(happened.who) if happened.who else ""
    return _tell(host, happened, loss) if loss else ""


def _tell(host: str, happened: Happening, loss: str) -> str:
    if loss not in ("compacted", _COMPACTED_AGAIN):
        return "" if happened.subagent else speech.offer(happened, loss)
    if happened.subagent:
        return speech.to_subagent(host, happened, compacted=True)
    return speech.brief(host, happened, journal=loss == "compacted")


def _is_new_history(who: str, history: tuple[str, ...]) -> bool:
    """Between compactions a history only grows, and two summaries may read alike."""
    with recollection.remembered(who) as record:
        length, seen = record.get("history", (0, ""))
        record["history"] = [len(history), lines.digest(ascii(history).encode())]
        return bool(seen != lines.digest(ascii(history[:length]).encode()))


def _new_turn(host: str, who: str) -> None:
    with recollection.remembered(who) as record:
        record.pop("reminded this turn", None)
        if host == "copilot":
            dropped, record["read to"] = copilot.dropped_messages(who, record.get("read to", 0))
            if dropped:
                recollection.owe(who, "compacted")


def _at_stop(happened: Happening) -> str:
    """One reminder for a step, and one for a turn, whatever the host says about loops: some say it wrongly."""
    about, text = speech.reminder(happened)
    if not text:
        return ""
    with recollection.remembered(happened.conversation) as record:
        if record.get("reminded this turn") or record.get("reminded of") == about:
            return ""
        record.update({"reminded this turn": True, "reminded of": about})
    return text
