"""What hooks cost, run through a shell exactly as they are installed."""

import argparse
import json
import os
import shutil
import subprocess
import sys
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
    gated = [(host, spec.event) for host, spec in specs if spec.pending or spec.mentions]
    costs = best([hook(*each) for each in gated], rounds, payload)
    return {" ".join(each): round(cost.seconds * 1000, 1) for each, cost in zip(gated, costs, strict=True)}


def after_compaction(conversation: str, transcript: Path, rounds: int) -> float:
    payload = {"session_id": conversation, "cwd": os.getcwd(), "transcript_path": str(transcript), "source": "compact"}
    command, given = hook("claude", "SessionStart"), json.dumps(payload).encode()
    said = subprocess.run(command, input=given, capture_output=True).stdout
    if (b"Never push." in said) != (conversation == "holder") or b"Never touch" not in said:
        raise SystemExit(f"The hook did not give the brief: {said!r}")
    python, brief = best([PYTHON, command], rounds, given)
    return round(brief.seconds / python.seconds, 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = parser.parse_args().rounds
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
    figures = {"idle hooks, ms": quiet, "post-compaction hook against python -c pass": ratios}
    return scratch.report(figures, passed=max(quiet.values()) < 3 and max(ratios.values()) <= 7)


if __name__ == "__main__":
    sys.exit(main())
