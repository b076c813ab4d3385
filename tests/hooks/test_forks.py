"""A fork holds its parent's task."""

import json
from pathlib import Path

import pytest
from chats import Chat
from support import contents

STEP_3 = "The next step is 3 of 7"


def write_fork(name, parent):
    if name == "claude":
        chat = Chat("fork").person("Begin.", forkedFrom={"sessionId": "grandparent"})
        chat.person("Go on with the plan.", forkedFrom={"sessionId": parent}).save("../fork.jsonl")
    else:
        header = {"type": "session_meta", "payload": {"id": "fork", "forked_from_id": parent}}
        Path("../fork.jsonl").write_text(json.dumps(header) + "\n")


def fire(agent, event, **fields):
    return agent(event, transcript_path=str(Path("../fork.jsonl").resolve()), **fields)


@pytest.mark.parametrize("name", ["claude", "codex"])
@pytest.mark.parametrize("is_late", [False, True])
def test_a_fork_holds_its_parents_task_whenever_its_transcript_is_written(host, held, name, is_late):
    fork = host(name, "fork")
    if not is_late:
        write_fork(name, "chat-1")
    fire(fork, "SessionStart", source="fork")
    write_fork(name, "chat-1")
    assert STEP_3 in fire(fork, "SessionStart", source="compact")
    assert STEP_3 in host(name)("SessionStart", source="compact")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_fork_of_a_bystander_is_not_drawn_in(host, held, project, name):
    before, fork = contents(project), host(name, "fork")
    write_fork(name, "bystander")
    fire(fork, "SessionStart", source="fork")
    assert STEP_3 not in fire(fork, "SessionStart", source="compact")
    assert contents(project) == before


def test_the_parent_is_looked_for_only_until_the_first_turn_ends(host, held):
    fork = host("codex", "fork")
    fire(fork, "SessionStart", source="fork")
    fire(fork, "Stop")
    write_fork("codex", "chat-1")
    assert fire(fork, "UserPromptSubmit", prompt="Go on.") == ""
