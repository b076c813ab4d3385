"""The four model APIs: how to tell what a request is for, and how to send a reply."""

import json

from real_hosts.script import Call, Say


class Anthropic:
    def kind(self, path, headers, body):
        asked = next(message for message in reversed(body["messages"]) if message["role"] == "user")
        if "CRITICAL: Respond with TEXT ONLY" in json.dumps(asked):
            return "summary"
        return "agent" if body.get("tools") else "other"

    def summary(self, text):
        return f"<summary>{text}</summary>"

    def shell(self, command):
        return "Bash", {"command": command}

    def encode(self, reply, serial, path, body):
        if isinstance(reply, Say):
            opening, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
        else:
            opening = {"type": "tool_use", "id": f"toolu_{serial}", "name": reply.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        usage = {"input_tokens": reply.tokens, "output_tokens": 1}
        message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": body["model"]}
        stop = "tool_use" if isinstance(reply, Call) else "end_turn"
        return _named_events(
            ("message_start", {"message": message | {"content": [], "usage": usage}}),
            ("content_block_start", {"index": 0, "content_block": opening}),
            ("content_block_delta", {"index": 0, "delta": delta}),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}}),
            ("message_stop", {}),
        )


class Responses:
    def kind(self, path, headers, body):
        purpose = json.loads(headers.get("x-codex-turn-metadata") or "{}").get("request_kind")
        return "summary" if purpose == "compaction" else "agent"

    def summary(self, text):
        return text

    def shell(self, command):
        return "exec_command", {"cmd": command, "yield_time_ms": 30000}

    def encode(self, reply, serial, path, body):
        if isinstance(reply, Say):
            content = [{"type": "output_text", "text": reply.text}]
            item = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": content}
        else:
            item = {"call_id": f"call_{serial}", "name": reply.tool}
            if reply.namespace:
                item["namespace"] = reply.namespace
            if isinstance(reply.arguments, str):
                item |= {"type": "custom_tool_call", "input": reply.arguments}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(reply.arguments)}
        usage = {"input_tokens": reply.tokens, "output_tokens": 1, "total_tokens": reply.tokens + 1}
        return _named_events(
            ("response.output_item.done", {"item": item}),
            ("response.completed", {"response": {"id": f"resp_{serial}", "usage": usage}}),
        )


class Chat:
    def kind(self, path, headers, body):
        by_copilot = headers.get("x-interaction-type") == "conversation-compaction"
        if by_copilot or "context summarization agent" in json.dumps(body["messages"][0]):
            return "summary"
        return "agent" if body.get("tools") else "other"

    def summary(self, text):
        return text

    def shell(self, command):
        return "bash", {"command": command, "description": "Run a command"}

    def encode(self, reply, serial, path, body):
        if isinstance(reply, Say):
            said, reason = {"content": reply.text}, "stop"
        else:
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
            call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
            said, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
        streams = body.get("stream")
        choice = {"index": 0, "finish_reason": reason, "delta" if streams else "message": {"role": "assistant", **said}}
        whole = {
            "id": f"chat_{serial}",
            "object": "chat.completion.chunk" if streams else "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [choice],
            "usage": {"prompt_tokens": reply.tokens, "completion_tokens": 1, "total_tokens": reply.tokens + 1},
        }
        return _events(json.dumps(whole), "[DONE]") if streams else _plain(whole)


class Gemini:
    def kind(self, path, headers, body):
        if path.endswith(":streamGenerateContent"):
            return "agent"
        return "summary" if "state_snapshot" in json.dumps(body["contents"][-1]) else "other"

    def summary(self, text):
        return f"<state_snapshot>{text}</state_snapshot>"

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def encode(self, reply, serial, path, body):
        if isinstance(reply, Say):
            part = {"text": reply.text}
        else:
            part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
        usage = {"promptTokenCount": reply.tokens, "candidatesTokenCount": 1, "totalTokenCount": reply.tokens + 1}
        candidate = {"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}
        whole = {"candidates": [candidate], "usageMetadata": usage}
        return _events(json.dumps(whole)) if path.endswith(":streamGenerateContent") else _plain(whole)


_BY_ENDING = {
    "/messages": Anthropic(),
    "/responses": Responses(),
    "/chat/completions": Chat(),
    ":streamGenerateContent": Gemini(),
    ":generateContent": Gemini(),
}


def spoken_at(path):
    return next((protocol for ending, protocol in _BY_ENDING.items() if path.endswith(ending)), None)


def error(failure):
    """One body with the fields that each API's clients look for."""
    limited = failure.status == 429
    detail = {
        "message": failure.message,
        "type": "rate_limit_error" if limited else "invalid_request_error",
        "status": "RESOURCE_EXHAUSTED" if limited else "INVALID_ARGUMENT",
        "code": failure.status,
    }
    return _plain({"type": "error", "error": detail})


def _plain(value):
    return "application/json", json.dumps(value)


def _events(*data):
    return "text/event-stream", "".join(f"data: {one}\n\n" for one in data)


def _named_events(*events):
    lines = (f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n" for name, fields in events)
    return "text/event-stream", "".join(lines)
