"""What `Task.guard` costs before each request, on 1,000 messages that have lost nothing."""

import json
import sys
import timeit

import scratch

from waypost import Task

TEXT = "the parser reads each token and returns a tree " * 20


def openai(number: int) -> list[dict[str, object]]:
    call = {"id": f"c{number}", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    answer = {"role": "tool", "tool_call_id": f"c{number}", "content": TEXT}
    return [{"role": "assistant", "content": None, "tool_calls": [call]}, answer]


def anthropic(number: int) -> list[dict[str, object]]:
    use = [{"type": "text", "text": TEXT}, {"type": "tool_use", "id": f"c{number}", "name": "read", "input": {}}]
    result = [{"type": "tool_result", "tool_use_id": f"c{number}", "content": TEXT}]
    return [{"role": "assistant", "content": use}, {"role": "user", "content": result}]


def least_ms(call) -> float:
    return min(timeit.repeat(call, number=5, repeat=60)) * 200


def main() -> int:
    figures = {}
    with scratch.project():
        task = Task.start(range(1000), goal="Label each.", rules=[f"Rule {number}." for number in range(10)])
        brief = task.guard([])
        for layout in (openai, anthropic):
            history = [message for number in range(500) for message in layout(number)][1:]
            for place, messages in (("first", brief + history), ("last", history + brief)):
                if task.guard(messages) is not messages:
                    raise SystemExit("The guard did not find the brief.")
                guard, dumps = least_ms(lambda m=messages: task.guard(m)), least_ms(lambda m=messages: json.dumps(m))
                figures[f"{layout.__name__}, brief {place}"] = {
                    "ms": round(guard, 2),
                    "of json.dumps": round(guard / dumps, 2),
                }
    return scratch.report(figures, passed=all(figure["ms"] < 1 for figure in figures.values()))


if __name__ == "__main__":
    sys.exit(main())
