"""`waypost rescue` against a bare json.loads over the same lines: time, memory, and growth with size."""

import argparse
import json
import random
import sys
from pathlib import Path

import scratch
from timing import JSON_LOADS, best, waypost

WORDS = [
    "the",
    "parser",
    "reads",
    "each",
    "token",
    "and",
    "returns",
    "a",
    "tree",
    "when",
    "input",
    "ends",
    "or",
    "fails",
    "with",
    "an",
    "error",
]


def records(seed: int):
    """Endless, in Claude Code's layout: a prompt, then a dozen tool calls with outputs of 0.1 to 20 kB."""
    rng = random.Random(seed)

    def text(words: int) -> str:
        return " ".join(rng.choices(WORDS, k=words))

    outputs = ["\n".join(text(10) for _ in range(rng.choice([2, 10, 40, 80, 400]))) for _ in range(100)]
    while True:
        yield "user", rng.choice(["yes, go on", text(30), f"Never touch {text(3)}."]), {}
        for _ in range(12):
            id, output = f"toolu_{rng.getrandbits(64):x}", rng.choice(outputs)
            edit = {"name": "Edit", "input": {"file_path": f"/p/{rng.randrange(300)}.py", "new_string": text(40)}}
            shell = {"name": "Bash", "input": {"command": rng.choice(["pytest -q", "git status", "rg token src"])}}
            yield "assistant", [{"type": "text", "text": text(20)}], {}
            yield "assistant", [{"type": "tool_use", "id": id, **rng.choice([edit, shell])}], {}
            result = {"type": "tool_result", "tool_use_id": id, "content": output}
            yield "user", [result], {"toolUseResult": {"stdout": output}}


def write(path: Path, megabytes: float, seed: int = 1) -> Path:
    with path.open("w") as file:
        for number, (role, content, more) in enumerate(records(seed)):
            usage = {"usage": {"input_tokens": number, "output_tokens": 9}} if role == "assistant" else {}
            line = {
                "parentUuid": f"{number - 1:032x}",
                "isSidechain": False,
                "cwd": "/p",
                "sessionId": "benchmark",
                "gitBranch": "main",
                "type": role,
                "message": {"role": role, "content": content, **usage},
                "uuid": f"{number:032x}",
                "timestamp": "2026-01-01T00:00:00.000Z",
            }
            file.write(json.dumps(line | more, separators=(",", ":")) + "\n")
            if number % 37 == 0 and file.tell() > megabytes * 1e6:
                break
    return path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    megabytes = parser.parse_args().megabytes
    with scratch.project() as folder:
        small, large = write(folder / "small.jsonl", megabytes / 10), write(folder / "large.jsonl", megabytes)
        bare, whole, tenth = best([[*JSON_LOADS, large], waypost("rescue", large), waypost("rescue", small)], 3)
    figures = {
        "megabytes": megabytes,
        "time against json.loads": round(whole.seconds / bare.seconds, 2),
        "peak MB": round(whole.megabytes),
        "time against a tenth of the size": round(whole.seconds / tenth.seconds, 1),
    }
    linear = whole.seconds <= 12 * tenth.seconds
    return scratch.report(figures, passed=whole.seconds <= 2 * bare.seconds and whole.megabytes < 100 and linear)


if __name__ == "__main__":
    sys.exit(main())
