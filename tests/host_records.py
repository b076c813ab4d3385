"""Builds the records that hosts write, and reads them back as events."""

import json
import sys
from pathlib import Path

from waypost.conversation.events import Location
from waypost.conversation.read import read

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def compressed(data):
    return zstd.compress(data)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)


def written(data):
    if isinstance(data, list):
        return lines(data)
    return json.dumps(data, ensure_ascii=False, indent=2) if isinstance(data, dict) else data


def opened(data, **options):
    data = written(data)
    Path("chat").write_bytes(data.encode() if isinstance(data, str) else data)
    return read(Location("chat"), **options)


def of(kind, data, field="text"):
    return [getattr(event, field) for event in opened(data) if event.kind == kind]


def user(content, **more):
    return {"parentUuid": None, "type": "user", "message": {"content": content}, "timestamp": "2026-01-01", **more}


def assistant(*blocks, stop=None, **more):
    return {"type": "assistant", "message": {"content": list(blocks), "stop_reason": stop}, **more}


def say(text):
    return {"type": "text", "text": text}


def used(id, name, arguments, output, error=False, **detail):
    result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": error}
    return [
        assistant({"type": "tool_use", "id": id, "name": name, "input": arguments}),
        user([result], toolUseResult=detail),
    ]


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def queued(prompt, **more):
    return {
        "parentUuid": None,
        "attachment": {"type": "queued_command", "prompt": prompt, **more},
        "type": "attachment",
    }


def codex(envelope, type, **payload):
    return {"timestamp": "2026-01-01", "type": envelope, "payload": {"type": type, **payload}}


def codex_turn(prompt, reply):
    return [
        codex("response_item", "message", role="user", content=[say(prompt)]),
        codex("event_msg", "user_message", message=prompt),
        codex("event_msg", "agent_message", message=reply),
        codex("response_item", "message", role="assistant", content=[say(reply)]),
        codex("event_msg", "task_complete"),
    ]


def codex_call(id, name, arguments, output):
    return [
        codex("response_item", "function_call", call_id=id, name=name, arguments=json.dumps(arguments)),
        codex("response_item", "function_call_output", call_id=id, output=output),
    ]


def copilot(type, **data):
    return {"type": type, "data": data}


def copilot_call(id, name, arguments, output):
    return [
        copilot(
            "assistant.message", content="", toolRequests=[{"toolCallId": id, "name": name, "arguments": arguments}]
        ),
        copilot("tool.execution_start", toolCallId=id, toolName=name, arguments=arguments),
        copilot("tool.execution_complete", toolCallId=id, success=True, result={"content": output}),
    ]


def gemini(id, type, content, **more):
    return {"id": id, "type": type, "content": content, **more}


def gemini_call(id, name, args, output):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {"id": id, "name": name, "args": args, "status": "success", "result": result}


def opencode(role, *parts, **info):
    return {"info": {"role": role, "time": {"created": 1767225600000}, **info}, "parts": list(parts)}


def opencode_call(id, name, arguments, **metadata):
    state = {"status": "completed", "input": arguments, "output": "", "metadata": metadata}
    return {"type": "tool", "callID": id, "tool": name, "state": state}
