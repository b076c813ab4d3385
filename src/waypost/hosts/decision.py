"""This happened; what, if anything, do we say? A conversation that holds no task is never told to work on one."""

import os

from waypost.externalize import lines
from waypost.hosts import holding, recollection, speech
from waypost.hosts.adapter import Happening
from waypost.rehydrate.asides import MARK

_TRUNCATION = b'"session.truncation"'


def respond(host: str, happened: Happening) -> str:
    who = happened.subagent or happened.conversation
    if happened.kind in ("started", "cleared", "restarted", "compacted"):
        return _after_loss(host, happened, who)
    if happened.kind == "subagent":
        return speech.to_subagent(host, happened)
    if happened.kind == "stop":
        return "" if happened.subagent or happened.again else _at_stop(happened)
    if happened.kind == "tool":
        holding.notice(happened)
    elif happened.text.lstrip().startswith(MARK):  # some hosts send our own reminder round as a prompt
        return ""
    elif who:
        _new_turn(host, who)
    owed = recollection.collect(who) if who else ""
    said = _tell(host, happened, owed) if owed else ""
    return said or (speech.position(happened) if happened.kind == "prompt" and not happened.subagent else "")


def _after_loss(host: str, happened: Happening, who: str) -> str:
    loss: str = "compacted again" if happened.kind == "compacted" and happened.again else happened.kind
    if happened.kind == "started":
        recollection.forget_old()
    if happened.carries == "nothing":
        if who and (happened.kind == "compacted" or not recollection.owed(who)):
            recollection.owe(who, loss)
        return ""
    if happened.carries == "once" and who:
        # The text lasts one request, so it is owed until a hook can put it into the history for good.
        if _is_new_history(who, happened.history):
            recollection.owe(who, "compacted again")
        elif (loss := recollection.owed(who)) != "compacted again":
            return ""
    return _tell(host, happened, loss)


def _tell(host: str, happened: Happening, loss: str) -> str:
    if not loss.startswith("compacted"):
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
        if host == "copilot" and _dropped_messages(who, record):
            recollection.owe(who, "compacted")


def _dropped_messages(who: str, record: dict[str, int]) -> bool:
    """Copilot can drop old messages with no summary and no hook. Only its transcript tells."""
    from waypost.transcripts.find import by_id

    if not (location := by_id(who, "copilot")):
        return False
    with open(location.path, "rb") as file:
        file.seek(min(record.get("read to", 0), os.fstat(file.fileno()).st_size))
        dropped = False
        for line in file:
            if _TRUNCATION in line:
                dropped |= (lines.decode(line) or {}).get("type") == "session.truncation"
            elif b"# waypost brief" in line and b'"hook.end"' in line:
                dropped = False
        record["read to"] = file.tell()
    return dropped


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
