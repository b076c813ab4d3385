"""`waypost show` with no id: the task layer, and the ids that `retire` takes."""

import json

from waypost.cli.reply import Reply
from waypost.core import position
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.text import bullet, quoted, section


def show(folder: TaskDir, only: list[str]) -> Reply:
    with Store(folder).open(write=False) as books:
        memory, phase = books.memory, books.ledger.phase
        earlier = position.position(books, None).earlier
    decisions = memory.decisions.items()
    data = {
        "goal": memory.layer.goal,
        "criteria": memory.layer.criteria,
        "instructions": phase.instructions,
        "schema": phase.schema,
        "earlier": earlier,
        "rules": [{"id": id, "text": text} for id, text in memory.rules.items()],
        "decisions": [{"id": id, "text": text, "why": why} for id, (text, why) in decisions],
    }
    decided = [bullet(f"[{id}] {text}" + f" (why: {why})" * bool(why)) for id, (text, why) in decisions]
    schema = "" if phase.schema is None else json.dumps(phase.schema, ensure_ascii=False)
    texts = {
        "goal": section("Goal", quoted(memory.layer.goal)),
        "criteria": section("Success criteria", map(bullet, memory.layer.criteria)),
        "instructions": section(f"Instructions for phase {phase.name}", quoted(phase.instructions)),
        "schema": section("JSON Schema of each output", quoted(schema)),
        "earlier": section("Earlier phases", map(bullet, earlier)),
        "rules": section("Rules", [bullet(f"[{id}] {text}") for id, text in memory.rules.items()] or ["None."]),
        "decisions": section("Decisions", decided or ["None."]),
    }
    parts = only or list(data)
    text = "\n\n".join(filter(None, [f"# Task {folder.name}", *(texts[part] for part in parts)]))
    return Reply(text + "\n", {"task": folder.name, "phase": phase.name} | {part: data[part] for part in parts})
