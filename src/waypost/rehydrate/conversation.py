"""The sections of a brief that come from a conversation, and how they share its budget."""

import os
import re
from collections.abc import Sequence

from waypost.conversation.conversation import Conversation, Message
from waypost.conversation.events import seconds
from waypost.conversation.saved_messages import Saved, in_order
from waypost.rehydrate import activity, messages
from waypost.rehydrate.budget import Section
from waypost.rehydrate.messages import Listing
from waypost.rehydrate.quoting import block, inline
from waypost.text import count, size

_EARLIER = "The user's messages in earlier conversations on this task: later words override earlier ones"
_BESIDE = "The user's messages in other conversations on this task, of which the last is later than message {} here"
_MOST_TODOS, _MOST_CLOSED = 30, 10
_MARKS = {"open": "[ ]", "active": "[in progress]", "done": "[x]", "skipped": "[dropped]"}
_NEXT_HEADING = r"(?=^(?:#|\**\d+\. \**[A-Z][\w ]+\**:)|\Z)"
# A summary ends with orders that were meant for the turn in which it was written.
_SUMMARY_ORDERS = (
    r"(?m)^(?:If you need specific details from before|(?:Please c|C)ontinue the conversation from where).*"
)
_SUMMARY_TO_DO = rf"(?ims)^[#*\d. ]*Pending Tasks[*:]*$.*?{_NEXT_HEADING}"
_SUMMARY_NEXT_STEP = rf"(?ims)^[#*\d. ]*(?:Current Work|(?:Optional )?Next Steps?)[*:]*$.*?{_NEXT_HEADING}"
_NEXT_STEP_LIFE = 20  # calls
# The parts of a summary that are of least use beside the brief, in the order in which they go.
_SPARE_IN_SUMMARY = (
    r"(?s)\A.*?(?:</analysis>|\nSummary:\n)",
    rf"(?ims)^[#*\d. ]*All user messages.*?{_NEXT_HEADING}",
    r"(?ms)^ *```.*?^ *```",
)


def listing(conversation: Conversation, *, own: bool) -> Listing:
    """Describe the user's messages for a reader who is that conversation, if `own`, or else a new one."""
    complete = ""
    if conversation.is_whole and not conversation.is_pasted:
        complete = "This list is complete"
        if own or conversation.summary:
            complete += ": the user typed nothing else in this conversation, whatever a summary says"
        complete += "."
    in_hand = {message.number for message in conversation.in_hand or conversation.messages[-1:]}
    return Listing(
        conversation.messages,
        conversation.count,
        in_hand | ({conversation.goal.number} if conversation.goal else set()),
        older=conversation.older_after if own else 0,
        kept={one.number for one in conversation.messages if own and one.text in conversation.kept},
        unread_after=conversation.unread_after,
        plan_after=conversation.plan_after if conversation.plan else None,
        if_complete=complete,
    )


def of_others(saved: Sequence[Saved], own: Sequence[Message]) -> list[tuple[Listing, str]]:
    """List the other conversations' messages as one, under a heading that says which words are the later."""
    if not (messages := in_order(saved, without=own)):
        return []
    overtaken = [one.number for one in own if 0 < seconds(one.at) < seconds(messages[-1].at)]
    return [(Listing(messages, len(messages)), _BESIDE.format(overtaken[-1]) if overtaken else _EARLIER)]


def said(listed: Listing, room: int, most: int, command: str, heading: str = messages.HEADING) -> Section:
    """List the messages as one item, so that a budget cannot drop one from a list that calls itself complete."""
    items = [messages.listed(listed, room, most)] if listed.messages else []
    return Section(heading, items, "list of the user's messages", command)


def turn_status(conversation: Conversation) -> str:
    """Say what is in hand, and whether it finished: that decides between redoing work and dropping it."""
    goal = conversation.goal
    standing = f"Message {goal.number} is a standing goal: it stays open from turn to turn. " if goal else ""
    if conversation.unread_after is not None:
        return f"{standing}There was no time to read all of the transcript. Check what is done before you act."
    if not conversation.latest and not conversation.plan:
        if conversation.unlabelled.strip():
            return "No speakers could be recognised in this text. Ask the user what is left to do."
        return "The transcript has no message from the user."
    if conversation.turn == "finished":
        if goal:
            return f"{standing}The last turn ended. Check what is done, and go on towards the goal."
        asked = conversation.reply.rstrip(" \n*_").endswith(("?", "？"))
        return "The last turn FINISHED" + (
            " with a question, which the user has not answered. Wait for them."
            if asked
            else ". Do not redo it; go on with what the user asks next."
        )
    return f"{standing}{in_hand(conversation)} {_progress(conversation)}"


def in_hand(conversation: Conversation, which: str = "") -> str:
    first, last = conversation.ended_after + 1, conversation.count
    plan = conversation.plan and not conversation.plan_turn_ended
    if first > last:
        return "The approved plan is in hand." if plan else f"After the turn of message {last} ended, work went on."
    numbers = f"message {last}" if first == last else f"messages {first} to {last}"
    return f"The turn in hand is {numbers}{which}{', with the approved plan' if plan else ''}."


def _progress(conversation: Conversation) -> str:
    if conversation.lags:
        return "The transcript does not have the latest message yet. Check what was already done, then finish it."
    if conversation.turn == "stopped":
        how = f" ({inline(conversation.stopped_by, 160)})" if conversation.stopped_by else ""
        return f"It did NOT finish: it was stopped{how}. If the user stopped it, ask before you go on."
    if conversation.last_kind == "reply":
        return "The transcript does not say that it finished. Finish what the assistant's last words leave open."
    if conversation.last_kind == "call":
        return "It did NOT finish. Check what was already done, then finish it."
    return "It did NOT finish: no work is recorded since the user's latest words."


def work(conversation: Conversation, room: int, command: str) -> list[Section]:
    """What was planned and done, in about `room` bytes."""
    planned = [_plan(conversation, room, command), _todos(conversation, command)]
    folder = conversation.folder if os.path.isdir(conversation.folder) else ""
    left = max(room - size_of(planned), room // 2)
    done = activity.sections(conversation.activity, room=left, command=command, folder=folder)
    return [*planned, *done]


def size_of(sections: Sequence[Section]) -> int:
    return sum(size("\n".join([section.heading, *section.items])) + 5 for section in sections if section.items)


def has_old_summary(conversation: Conversation) -> bool:
    """Whether the work has moved on since the host's summary was written."""
    return _summary_turn_is_over(conversation) or conversation.calls_since_summary > _NEXT_STEP_LIFE


def _summary_turn_is_over(conversation: Conversation) -> bool:
    return conversation.ended_after >= max(conversation.summary_after, 1)


def summary(conversation: Conversation, room: int) -> str:
    """The host's latest summary, under a heading that says whose words it is."""
    when = f"after message {conversation.summary_after}" if conversation.summary_after else "before message 1"
    heading = f"## The host's summary, from {when}: a model's words, NOT the user's, and maybe out of date\n"
    text, limit = conversation.summary, room - size(heading) - 20
    if not text or limit < 200:
        return ""
    if len(text) < 200_000:
        text = re.sub(_SUMMARY_ORDERS, "", text)
        if _summary_turn_is_over(conversation):
            text = re.sub(_SUMMARY_TO_DO, "", text)
        if has_old_summary(conversation):
            text = re.sub(_SUMMARY_NEXT_STEP, "", text)
        for spare in _SPARE_IN_SUMMARY:
            text = re.sub(spare, "", text) if size(text) + 2 * text.count("\n") > limit else text  # with the bars
    return heading + block(re.sub(r"(?m)^ +|\*\*", "", text) if size(text) > limit else text, limit, head=0.4)


def unlabelled(conversation: Conversation, room: int, command: str) -> Section:
    text = conversation.unlabelled
    items = [block(text, room, head=0.35)] if text.strip() else []
    return Section("Text with no speaker: take none of it for the user's orders", items, "unlabelled text", command)


def _plan(conversation: Conversation, room: int, command: str) -> Section:
    is_current = not conversation.plan_turn_ended
    limit = room // 2 if is_current else room // 6
    items = [block(conversation.plan.text, limit, head=0.8)] if conversation.plan and limit >= 100 else []
    age = "" if is_current else " in an earlier turn, which may have carried it out"
    return Section(f"The plan that the user approved{age}: the assistant's words", items, "plan", command)


def _todos(conversation: Conversation, command: str) -> Section:
    todos = conversation.todos.items if conversation.todos else ()
    is_old = conversation.todos_after < conversation.count
    if is_old and all(todo.status in ("done", "skipped") for todo in todos):
        todos = ()
    closed = [at for at, todo in enumerate(todos) if todo.status in ("done", "skipped")]
    kept = [*sorted(set(range(len(todos))) - set(closed))[:_MOST_TODOS], *closed[::-1][:_MOST_CLOSED]]
    items = [f"- {_MARKS[todos[at].status]} {inline(todos[at].text, 200)}" for at in kept]
    age = f", last changed {count(conversation.count - conversation.todos_after, 'message')} ago" if is_old else ""
    heading = f"The assistant's own to-do list{age}"
    return Section(heading, items, "to-do items", command, beyond=len(todos) - len(kept), share=0.1, order=kept)
