"""What hooks cost, run through a shell exactly as they are installed."""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import rescue
import scratch
from timing import PYTHON, best, waypost

from waypost.hosts import registry
from waypost.install import shell

PLAN = "Goal: Ship it.\n\n## Rules\n- Never push.\n\n## Steps\n" + "".join(f"{n}. Step {n}\n" for n in range(1, 8))


def hook(host: str, event: str) -> list[object]:
    spec = next(spec for spec in import_module(f"waypost.hosts.{host}.hooks").HOOKS if spec.event == event)
    return [shutil.which("sh"), "-c", shell.posix(host, spec)]


def idle(rounds: int) -> dict[str, float]:
    """Milliseconds for each hook that fires on every tool or model call, when there is nothing to say."""
    payload = json.dumps({"session_id": "idle", "tool_response": "output\n" * 300}).encode()
    specs = [
        (host, spec)
        for host in registry.having("install")
        for spec in import_module(f"waypost.hosts.{host}.hooks").HOOKS
    ]
    gated = [(host, spec.event) for host, spec in specs if spec.pending or spec.mentions or spec.patterns]
    costs = best([hook(*each) for each in gated], rounds, payload)
    return {" ".join(each): round(cost.seconds * 1000, 1) for each, cost in zip(gated, costs, strict=True)}


def claude_event(conversation: str, transcript: Path, **fields: object) -> bytes:
    common = {"session_id": conversation, "cwd": os.getcwd(), "transcript_path": str(transcript)}
    return json.dumps(common | fields).encode()


def after_compaction(conversation: str, transcript: Path, rounds: int) -> float:
    command, given = hook("claude", "SessionStart"), claude_event(conversation, transcript, source="compact")
    said = subprocess.run(command, input=given, capture_output=True).stdout
    if (b"Never push." in said) != (conversation == "holder") or b"Never touch" not in said:
        raise SystemExit(f"The hook did not give the brief: {said!r}")
    python, brief = best([PYTHON, command], rounds, given)
    return round(brief.seconds / python.seconds, 1)


def before_a_tool(transcript: Path, rounds: int) -> float:
    """The hook before a call that is allowed, with a pattern of each kind in force, against `python -c pass`."""
    rule = waypost("rule", "Keep it local.", "--deny", "git push", "--protect", "vendor/**")
    subprocess.run(rule, env=os.environ | {"WAYPOST_CONVERSATION": "checked"}, stdout=subprocess.DEVNULL, check=True)

    def call(command: str) -> bytes:
        return claude_event("checked", transcript, tool_name="Bash", tool_input={"command": command})

    command = hook("claude", "PreToolUse")
    if b'"deny"' not in subprocess.run(command, input=call("git push"), capture_output=True).stdout:
        raise SystemExit("The hook did not deny the call.")
    python, allowed = best([PYTHON, command], rounds, call('make test > out.log && git commit -am "Mend it"'))
    return round(allowed.seconds / python.seconds, 1)


def prose(characters: int, seed: int) -> str:
    """Sentences of twelve words, many of which read like orders."""
    rng, words = random.Random(seed), [*rescue.WORDS, "never", "always", "must", "not"]
    sentences = (" ".join(rng.choices(words, k=12)).capitalize() for _ in range(characters // 50))
    return ". ".join(sentences)[:characters]


def write_pastes(path: Path, texts: list[str]) -> Path:
    with path.open("w") as file:
        for number, text in enumerate([*texts, "Never touch the lexer."]):
            message = {"role": "user", "content": text}
            at = f"2026-01-01T00:{number // 60:02}:{number % 60:02}.000Z"
            record = {"type": "user", "uuid": f"{number:032x}", "sessionId": "benchmark", "timestamp": at}
            file.write(json.dumps(record | {"message": message}, separators=(",", ":")) + "\n")
    return path


def slowest(event: str, given: bytes, expected: bytes, rounds: int) -> float:
    """Seconds for the slowest run of a hook. The limit is on how long a user waits, so this is no ratio."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        said = subprocess.run(hook("claude", event), input=given, capture_output=True).stdout
        times.append(time.perf_counter() - start)
        if expected not in said:
            raise SystemExit(f"The hook did not say {expected!r}: {said!r}")
    return round(max(times), 2)


def large_inputs(folder: Path, megabytes: float, rounds: int) -> dict[str, float]:
    paste = prose(10_000_000, 0)
    transcripts = {
        "one paste of 10 MB": write_pastes(folder / "paste.jsonl", [paste]),
        "1,000 pastes of 10 kB": write_pastes(folder / "pastes.jsonl", [prose(10_000, n) for n in range(1000)]),
        f"a transcript of {megabytes:g} MB": rescue.write(folder / "large.jsonl", megabytes),
    }
    holds = {"with a task": ("holder", b"Never push."), "with none": ("other", b"Never touch")}
    seconds = {
        f"{name}, {hold}": slowest("SessionStart", claude_event(who, path, source="compact"), expected, rounds)
        for name, path in transcripts.items()
        for hold, (who, expected) in holds.items()
    }
    prompt = claude_event("holder", folder / "paste.jsonl", prompt=paste)
    return seconds | {"a prompt of 10 MB": slowest("UserPromptSubmit", prompt, b"3 of 7", rounds)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--megabytes", type=float, default=200, help="of the largest transcript")
    options = parser.parse_args()
    rounds = options.rounds
    with scratch.project() as folder:
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        transcript = rescue.write(folder.parent / "transcript.jsonl", 1)
        (folder / "plan.md").write_text(PLAN)
        subprocess.run(["git", "init", "-q"], check=True)
        holder = os.environ | {"WAYPOST_CONVERSATION": "holder"}
        for words in (("start", "plan.md"), ("done", "1..2")):
            subprocess.run(waypost(*words), env=holder, stdout=subprocess.DEVNULL, check=True)
        ratios = {
            "with a task": after_compaction("holder", transcript, rounds),
            "with none": after_compaction("other", transcript, rounds),
        }
        quiet = idle(rounds)
        checking = before_a_tool(transcript, rounds)
        large = large_inputs(folder.parent, options.megabytes, min(rounds, 3))
    figures = {"idle hooks, ms": quiet, "post-compaction hook against python -c pass": ratios}
    figures["hook before a tool against python -c pass"] = checking
    passed = checking <= 4 and max(quiet.values()) < 3 and max(ratios.values()) <= 7 and max(large.values()) < 2
    return scratch.report(figures | {"slowest run on large inputs, s": large}, passed=passed)


if __name__ == "__main__":
    sys.exit(main())
