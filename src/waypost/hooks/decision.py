"""Decides what a hook says, if anything. A conversation that holds no task is never told to work on one."""

import os

from waypost.api import hooked
from waypost.api.conversations import TaskConversations
from waypost.conversation import saved_prompts
from waypost.hooks import failures, holds, messages, session_state
from waypost.hooks.events import HookEvent, Reply
from waypost.hosts import registry
from waypost.rehydrate.notices import PREFIX
from waypost.system import jsonl

# A loss is named by its event's kind, or by this: a compaction that needs the brief, but is already journalled.
_COMPACTED_AGAIN = "compacted again"


def respond(host: str, event: HookEvent) -> Reply:
    """Return what the model and the user should be told at this event."""
    _save_prompt(event)
    holds.take_from_parent(host, event)
    _mark_context(host, event)
    reply = _at_event(host, event)
    to_model = "\n".join(filter(None, [reply.to_model, messages.plan_offer(event)]))
    shows = event.kind in ("stop", "prompt") and not event.subagent and registry.get(host).user_message_key
    return Reply(to_model, "\n".join(filter(None, [reply.to_user, messages.to_user(event) if shows else ""])))


def _at_event(host: str, event: HookEvent) -> Reply:
    match event.kind:
        case "started" | "cleared" | "restarted" | "forked" | "compacted":
            return _after_loss(host, event)
        case "subagent":
            return Reply(messages.to_subagent(host, event))
        case "prompt":
            return _at_prompt(host, event)
        case "tool":
            holds.take_from_shell_call(event)
            return _pending_message(host, event)
        case "before tool":  # hooks/denial.py answers that
            return Reply()
        case "stop":
            return Reply("" if event.subagent or event.again or event.paused else _at_stop(host, event))


def _save_prompt(event: HookEvent) -> None:
    # A host may give a conversation's first prompt with its start. A subagent's prompt is a model's words.
    if event.kind in ("prompt", "started", "restarted") and event.conversation and not event.subagent:
        with failures.logged("saving a prompt"):
            typed = saved_prompts.save(event.conversation, event.prompt)
            if typed and (held := holds.held(event, event.conversation)) and held.project.is_open(held.task.name):
                TaskConversations(*held, event.deadline).add_prompt(event.conversation, typed)


def _mark_context(host: str, event: HookEvent) -> None:
    """Tell commands from when on the agent surely has their replies, so that they need not repeat themselves.

    That is only within a turn, since the user can rewind between two, and only until a subagent shares the shell.
    """
    if not event.conversation or event.kind == "tool" or registry.get(host).drops_silently:
        return
    with failures.logged("state folder"), session_state.locked_record(event.conversation) as record:
        was_marked = record.pop(hooked.CONTEXT, None)
        if not event.subagent and (event.kind == "prompt" or (event.kind == "compacted" and was_marked)):
            record[hooked.CONTEXT] = os.urandom(6).hex()


def _after_loss(host: str, event: HookEvent) -> Reply:
    who = event.who
    loss = _COMPACTED_AGAIN if event.kind == "compacted" and event.again else event.kind
    if event.kind == "started":
        session_state.forget_old()
    if event.delivery == "nothing":
        # A pending brief says more than an offer would, so only another brief replaces it.
        if who and (event.kind == "compacted" or not session_state.pending(who)):
            _set_pending(event, loss)
        return Reply()
    if event.delivery == "once" and who:
        loss = _loss_in_history(event)
    return _message(host, event, loss) if loss else Reply()


def _loss_in_history(event: HookEvent) -> str:
    """Detect a compaction in a request. A text there lasts one request, so it repeats until a hook can keep it."""
    with failures.logged("state folder"):
        if _is_new_history(event.who, event.history):
            session_state.set_pending(event.who, _COMPACTED_AGAIN)
            return "compacted"
        if session_state.pending(event.who) != _COMPACTED_AGAIN:
            return ""
    # With no state folder every request gets the brief, and one loss must not be journalled as many.
    return _COMPACTED_AGAIN


def _set_pending(event: HookEvent, loss: str) -> None:
    """Keep a loss in the state folder or, failing that, beside the task that the conversation holds."""
    with failures.logged("state folder"):
        session_state.set_pending(event.who, loss)
        return
    if held := holds.held(event, event.conversation):
        session_state.set_pending(event.who, loss, held.project)


def _pop_pending(event: HookEvent) -> str:
    """Take the loss that this conversation has not been told of, if there is one."""
    held = holds.held(event, event.conversation)
    for project in (None, held.project) if held else (None,):
        if loss := session_state.pending(event.who, project):
            with failures.logged("state folder"):
                return loss if session_state.clear_pending(event.who, project) else ""
            # It cannot be forgotten, so it would follow every tool call.
            if event.kind == "prompt":
                return _COMPACTED_AGAIN if loss == "compacted" else loss
    return ""


def _at_prompt(host: str, event: HookEvent) -> Reply:
    if event.prompt.lstrip().startswith(PREFIX):  # some hosts send our own reminder round as a prompt
        return Reply()
    dropped = bool(event.who) and _new_turn(host, event.who)
    reply = _pending_message(host, event, "compacted" if dropped else "")
    return reply if reply.to_model or event.subagent else Reply(messages.position_line(event))


def _pending_message(host: str, event: HookEvent, found: str = "") -> Reply:
    """Report a pending loss, or `found`, which has only now come to light."""
    pending = _pop_pending(event) if event.who else ""
    return _message(host, event, found or pending) if found or pending else Reply()


def _message(host: str, event: HookEvent, loss: str) -> Reply:
    if loss not in ("compacted", _COMPACTED_AGAIN):
        return Reply("" if event.subagent else messages.offer(event, loss))
    if event.subagent:
        return Reply(messages.to_subagent(host, event, compacted=True))
    if loss == _COMPACTED_AGAIN:  # the user has had their line
        return Reply(messages.brief(host, event, journal=False).to_model)
    with failures.logged("state folder"), session_state.locked_record(event.who) as record:
        record.pop(session_state.DENIED, None)
    return messages.brief(host, event, journal=True)


def _is_new_history(who: str, history: tuple[str, ...]) -> bool:
    """Tell whether the history was replaced. Between compactions it only grows, and two summaries may read alike."""
    with session_state.locked_record(who) as record:
        length, seen = record.get("history", (0, ""))
        record["history"] = [len(history), jsonl.digest(ascii(history).encode())]
        return bool(seen != jsonl.digest(ascii(history[:length]).encode()))


def _new_turn(host: str, who: str) -> bool:
    """Note that a turn has begun. Returns whether the transcript shows a loss that no hook has spoken of."""
    dropped, adapter = False, registry.load(host, "hooks")
    with failures.logged("state folder"):
        with session_state.locked_record(who) as record:
            record.pop("reminded this turn", None)
            if registry.get(host).drops_silently:
                dropped, record["read to"] = adapter.dropped_messages(who, record.get("read to", 0))
        return dropped
    # With no state folder, a compaction may have left no other trace.
    with failures.logged(f"{host} transcript"):
        return registry.get(host).drops_silently and adapter.dropped_messages(who, 0, summaries=True)[0]
    return False


def _at_stop(host: str, event: HookEvent) -> str:
    """Remind at most once a step and once a turn, whatever the host says about loops: some say it wrongly."""
    about, text = messages.reminder(host, event)
    if not text:
        return ""
    with session_state.locked_record(event.conversation) as record:
        if record.get("reminded this turn") or record.get("reminded of") == about:
            return ""
        record.update({"reminded this turn": True, "reminded of": about})
    return text
