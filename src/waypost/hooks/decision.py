"""This happened; what, if anything, do we say? A conversation that holds no task is never told to work on one."""

from waypost.conversation import saved_prompts
from waypost.hooks import binding, failures, messages, session_state
from waypost.hooks.events import HookEvent
from waypost.hosts import registry
from waypost.rehydrate.notices import MARK
from waypost.system import jsonl

# A loss is named by its happening's kind, or by this: a compaction that needs the brief, but is already journalled.
_COMPACTED_AGAIN = "compacted again"


def respond(host: str, happened: HookEvent) -> str:
    _save_prompt(happened)
    match happened.kind:
        case "started" | "cleared" | "restarted" | "compacted":
            return _after_loss(host, happened)
        case "subagent":
            return messages.to_subagent(host, happened)
        case "prompt":
            return _at_prompt(host, happened)
        case "tool":
            binding.notice(happened)
            return _tell_owed(host, happened)
        case "stop":
            return "" if happened.subagent or happened.again else _at_stop(happened)


def _save_prompt(happened: HookEvent) -> None:
    # A host may give a conversation's first prompt with its start. A subagent's prompt is a model's words.
    if happened.kind in ("prompt", "started", "restarted") and happened.conversation and not happened.subagent:
        with failures.logged("saving a prompt"):
            saved_prompts.save(happened.conversation, happened.prompt)


def _after_loss(host: str, happened: HookEvent) -> str:
    who = happened.who
    loss = _COMPACTED_AGAIN if happened.kind == "compacted" and happened.again else happened.kind
    if happened.kind == "started":
        session_state.forget_old()
    if happened.carries == "nothing":
        # A brief that is owed says more than an offer would, so only another brief replaces it.
        if who and (happened.kind == "compacted" or not session_state.owed(who)):
            _owe(happened, loss)
        return ""
    if happened.carries == "once" and who:
        loss = _loss_in_history(happened)
    return _tell(host, happened, loss) if loss else ""


def _loss_in_history(happened: HookEvent) -> str:
    """The text lasts one request, so it is owed, and repeated, until a hook can put it into the history for good."""
    with failures.logged("state folder"):
        if _is_new_history(happened.who, happened.history):
            session_state.owe(happened.who, _COMPACTED_AGAIN)
            return "compacted"
        if session_state.owed(happened.who) != _COMPACTED_AGAIN:
            return ""
    # With no state folder every request gets the brief, and one loss must not be journalled as many.
    return _COMPACTED_AGAIN


def _owe(happened: HookEvent, loss: str) -> None:
    """Keep a loss in the state folder or, failing that, beside the task that the conversation holds."""
    with failures.logged("state folder"):
        session_state.owe(happened.who, loss)
        return
    if folder := binding.held(happened, happened.conversation):
        session_state.owe(happened.who, loss, folder[0])


def _collect(happened: HookEvent) -> str:
    """The loss that this conversation has not been told of, if there is one."""
    folder = binding.held(happened, happened.conversation)
    for home in (None, folder[0]) if folder else (None,):
        if loss := session_state.owed(happened.who, home):
            with failures.logged("state folder"):
                return loss if session_state.settle(happened.who, home) else ""
            # It cannot be forgotten, so it would follow every tool call.
            if happened.kind == "prompt":
                return _COMPACTED_AGAIN if loss == "compacted" else loss
    return ""


def _at_prompt(host: str, happened: HookEvent) -> str:
    if happened.prompt.lstrip().startswith(MARK):  # some hosts send our own reminder round as a prompt
        return ""
    dropped = bool(happened.who) and _new_turn(host, happened.who)
    return _tell_owed(host, happened, "compacted" if dropped else "") or (
        "" if happened.subagent else messages.position_line(happened)
    )


def _tell_owed(host: str, happened: HookEvent, found: str = "") -> str:
    """`found` is a loss that has only now come to light."""
    owed = _collect(happened) if happened.who else ""
    return _tell(host, happened, found or owed) if found or owed else ""


def _tell(host: str, happened: HookEvent, loss: str) -> str:
    if loss not in ("compacted", _COMPACTED_AGAIN):
        return "" if happened.subagent else messages.offer(happened, loss)
    if happened.subagent:
        return messages.to_subagent(host, happened, compacted=True)
    return messages.brief(host, happened, journal=loss == "compacted")


def _is_new_history(who: str, history: tuple[str, ...]) -> bool:
    """Between compactions a history only grows, and two summaries may read alike."""
    with session_state.remembered(who) as record:
        length, seen = record.get("history", (0, ""))
        record["history"] = [len(history), jsonl.digest(ascii(history).encode())]
        return bool(seen != jsonl.digest(ascii(history[:length]).encode()))


def _new_turn(host: str, who: str) -> bool:
    """Note that a turn has begun. Returns whether the transcript shows a loss that no hook has spoken of."""
    dropped, adapter = False, registry.load(host, "hooks")
    with failures.logged("state folder"):
        with session_state.remembered(who) as record:
            record.pop("reminded this turn", None)
            if registry.get(host).drops_silently:
                dropped, record["read to"] = adapter.dropped_messages(who, record.get("read to", 0))
        return dropped
    # With no state folder, a compaction may have left no other trace.
    with failures.logged(f"{host} transcript"):
        return registry.get(host).drops_silently and adapter.dropped_messages(who, 0, summaries=True)[0]
    return False


def _at_stop(happened: HookEvent) -> str:
    """One reminder for a step, and one for a turn, whatever the host says about loops: some say it wrongly."""
    about, text = messages.reminder(happened)
    if not text:
        return ""
    with session_state.remembered(happened.conversation) as record:
        if record.get("reminded this turn") or record.get("reminded of") == about:
            return ""
        record.update({"reminded this turn": True, "reminded of": about})
    return text
