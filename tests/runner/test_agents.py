"""Each host's output, cut down to what is read. tests/real_hosts/test_run.py holds these shapes to the real thing."""

import json

import pytest

from waypost.runner import agents
from waypost.runner.job import ProcessResult, Result


def read(name, *events, code=0, stderr=""):
    return agents.read(
        name, ProcessResult(code, "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in events), stderr)
    )


def verdict(result):
    assert result.failure
    return {(False, False): "attempt", (True, False): "outage", (False, True): "fatal"}[result.outage, result.fatal]


def item(kind, **fields):
    return {"type": "item.completed", "item": {"type": kind, **fields}}


def piece(text):
    return {"type": "message", "role": "assistant", "content": text}


def step(message, reason="stop"):
    tokens = {"input": 5, "output": 2, "cache": {"read": 3}}
    return {"type": "step_finish", "part": {"messageID": message, "reason": reason, "tokens": tokens, "cost": 0.25}}


def answered(name, text):
    """A run that went well, with the warnings and asides that come before its answer."""
    return {
        "claude": [
            {
                "type": "result",
                "result": text,
                "total_cost_usd": 0.5,
                "usage": {"input_tokens": 10, "cache_read_input_tokens": 6, "output_tokens": 4},
            }
        ],
        "codex": [
            item("error", message="A warning."),
            {"type": "error", "message": "Reconnecting... 1/5 (429 Too Many Requests)"},
            item("agent_message", text="Let me look."),
            item("agent_message", text=text),
            {"type": "turn.completed", "usage": {"input_tokens": 16, "cached_input_tokens": 6, "output_tokens": 4}},
        ],
        "copilot": [
            {"type": "session.error", "data": {"message": "Slow down.", "statusCode": 429}},
            {"type": "assistant.message", "data": {"content": text}},
            {"type": "assistant.message", "agentId": "helper", "data": {"content": "A subagent's words."}},
            {"type": "result", "exitCode": 0},
        ],
        "gemini": [
            piece("Let me look."),
            {"type": "tool_result"},
            piece(text[:3]),
            {"type": "error", "severity": "warning", "message": "A warning."},
            piece(text[3:]),
            {"type": "result", "status": "success", "stats": {"total_tokens": 20}},
        ],
        "opencode": [
            {"type": "text", "part": {"messageID": "a", "text": "A summary."}},
            step("a"),
            {"type": "text", "part": {"messageID": "b", "text": text}},
            step("b"),
        ],
    }[name]


def failed(name, message):
    return {
        "claude": {"type": "result", "subtype": "success", "is_error": True, "result": message},
        "codex": {"type": "turn.failed", "error": {"message": message}},
        "copilot": {"type": "session.error", "data": {"message": message}},
        "gemini": {"type": "result", "status": "error", "error": {"message": message}},
        "opencode": {"type": "error", "error": {"data": {"message": message}}},
    }[name]


def test_presets_grant_nothing_and_end_in_the_users_flags():
    assert {name: " ".join(agents.command(name, ["-m", "x"])) for name in agents.NAMES} == {
        "claude": "claude --print --output-format json -m x",
        "codex": "codex exec --json -m x",
        "copilot": "copilot --output-format json --no-ask-user -m x",
        "gemini": "gemini --output-format stream-json -m x",
        "opencode": "opencode run --format json --title waypost -m x",
    }
    assert "waypost" not in agents.command("opencode", ["--title=Mine"])


@pytest.mark.parametrize(
    ("name", "tokens", "cost"),
    [("claude", 20, 0.5), ("codex", 20, 0), ("copilot", 0, 0), ("gemini", 20, 0), ("opencode", 20, 0.5)],
)
def test_the_answer_is_the_last_thing_said_whatever_it_is_about(name, tokens, cost):
    text = "HTTP 429 means\u2028rate limit exceeded. 日本語"
    assert read(name, "a wrapper's banner", *answered(name, text)) == Result(text, tokens=tokens, cost=cost)


@pytest.mark.parametrize("name", agents.NAMES)
class TestEveryHost:
    @pytest.mark.parametrize(
        ("message", "expected"),
        [
            ("exceeded retry limit, last status: 429 Too Many Requests", "outage"),
            ("API Error: 529 Overloaded", "outage"),
            ("You've hit your usage limit. Try again at 5:00 PM.", "outage"),
            ("You've hit your limit · resets 3am", "outage"),
            ("stream disconnected before completion", "outage"),
            ("Invalid API key · Please run /login", "fatal"),
            ("You have no access. Please login again.", "fatal"),
            ("unexpected status 401 Unauthorized", "fatal"),
            ("status 429: insufficient_quota", "fatal"),
            ("Credit balance is too low", "fatal"),
            ("Your workspace is out of credits. Add credits to continue.", "fatal"),
            ("You hit your spend cap set in your workspace.", "fatal"),
            ("You're out of extra usage · resets 3am", "outage"),
            ("You've reached your Opus limit.", "outage"),
            ("There's an issue with the selected model (big). It may not exist.", "fatal"),
            ("Request timed out", "outage"),
            ("You have reached your context limit", "attempt"),
            ("Prompt is too long: 500,429 tokens", "attempt"),
        ],
    )
    def test_an_error_is_not_an_answer_even_with_exit_0(self, name, message, expected):
        result = read(name, failed(name, message))
        assert (result.text, result.failure, verdict(result)) == ("", message, expected)

    def test_refusing_to_start_is_fatal_and_gives_the_reason_above_the_usage(self, name):
        result = read(name, code=2, stderr="error: unknown option '--bogus'\n" + "  --flag  what it does\n" * 200)
        assert (result.failure, verdict(result)) == ("error: unknown option '--bogus'", "fatal")
        assert verdict(read(name, code=55, stderr="This folder is not trusted.")) == "fatal"

    @pytest.mark.parametrize("code", [0, -9, 137, None])
    def test_no_output_is_a_failed_attempt(self, name, code):
        assert verdict(read(name, code=code)) == "attempt"

    def test_an_answer_does_not_outweigh_the_way_the_process_ended(self, name):
        assert verdict(read(name, *answered(name, "Done."), code=1)) == "attempt"
        assert "ran out of time" in read(name, *answered(name, "Done."), code=None).failure

    def test_output_that_breaks_off_is_a_failure(self, name):
        assert verdict(read(name, *answered(name, "Done.")[:-1], {"type": "step_start"})) == "attempt"

    def test_fields_of_the_wrong_type_are_survived(self, name):
        odd = [dict.fromkeys(event, 7) | {"type": event["type"]} for event in answered(name, "Done.")]
        assert read(name, [None], {"type": []}, *odd).text == ""


def test_a_status_code_beside_a_hosts_error_message_is_read():
    assert read("claude", failed("claude", "No.") | {"api_error_status": 503}, code=1).outage
    assert read("copilot", {"type": "session.error", "data": {"message": "No.", "statusCode": 429}}, code=1).outage
    assert read("opencode", {"type": "error", "error": {"data": {"message": "No.", "statusCode": 401}}}, code=1).fatal
    assert read("gemini", failed("gemini", "No."), code=429 % 256).outage


def test_claude_out_of_turns_is_a_failed_attempt():
    result = read("claude", {"type": "result", "subtype": "error_max_turns", "total_cost_usd": 2}, code=1)
    assert (verdict(result), "max_turns" in result.failure, result.cost) == ("attempt", True, 2)


def test_claudes_structured_output_is_its_answer():
    assert read("claude", {"type": "result", "result": "Here.", "structured_output": {"a": 1}}).text == '{"a": 1}'


def test_stopping_on_a_tool_call_is_no_success():
    gemini = read("gemini", piece("Let me look."), {"type": "tool_result"}, {"type": "result", "status": "success"})
    assert verdict(gemini) == verdict(read("opencode", step("a", "tool-calls"))) == "attempt"


def test_a_plain_commands_answer_is_its_stdout():
    assert agents.read("", ProcessResult(0, "rate limit exceeded\n", "HTTP 429")) == Result("rate limit exceeded\n")


def test_a_plain_failure_has_the_code_and_the_end_of_stderr():
    failure = read("", code=4, stderr="noise\n" * 10_000 + "the cause").failure
    assert ("code 4" in failure, failure.endswith("the cause"), len(failure) < 2100) == (True, True, True)


@pytest.mark.parametrize(
    "words",
    [
        "openai.RateLimitError: Error code: 429",
        "urllib.error.HTTPError: HTTP Error 503: Service Unavailable",
        "\x1b[31mError: Overloaded\x1b[0m",
        "Error: rate limit exceeded",
        "Error: read ECONNRESET",
    ],
)
def test_a_plain_command_may_report_an_outage(words):
    assert read("", code=1, stderr=words).outage
    assert agents.read("", ProcessResult(1, words, "")).outage


def test_exit_75_is_an_outage():
    assert verdict(read("", code=75)) == "outage"


@pytest.mark.parametrize(
    "words",
    [
        'File "agent.py", line 429, in main',
        "KeyError: 503",
        "expected 500 rows, got 429",
        "FAILED test_rate_limit.py::test_overloaded",
        "Could not implement the rate limiter",
        "Invalid API key",
        "HTTP 429, so waiting\nretried\nparsing\nchecking\nValueError: no label",
    ],
)
def test_a_number_or_a_topic_is_no_outage(words):
    assert verdict(read("", code=1, stderr=words)) == "attempt"
