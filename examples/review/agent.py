"""A stand-in for an agent, so that the example needs no model. Like one, it remembers nothing between runs."""

import ast
import doctest
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

SOURCES = sorted(Path("shop").glob("*.py"))
SMELLS = {"range(1, len(": "The loop leaves out the first item.", " > ": "The boundary may be off by one."}


def survey(_):
    lines = []
    for path in SOURCES:
        names = ", ".join(function.name for function in functions(path))
        lines.append(f"- {path.as_posix()}: {ast.get_docstring(parse(path))} ({names})")
    return write("overview.md", lines)


def inspect(path):
    found = [(one.name, why) for one in functions(path) for smell, why in SMELLS.items() if smell in code(one)]
    return [{"function": name, "why": why} for name, why in found]


def confirm(suspect):
    module = runpy.run_path(suspect["input"])
    for example in doctest.DocTestParser().get_examples(module[suspect["item"]["function"]].__doc__ or ""):
        call, expected = example.source.strip(), example.want.strip()
        if (actual := repr(eval(call, module))) != expected:
            return {"confirmed": True, "evidence": f"`{call}` should be {expected}, but is {actual}."}
    return {"confirmed": False, "evidence": "It does what its examples say."}


def rate(finding):
    call = finding["input"]["item"]["function"] + "("
    callers = [path.as_posix() for path in SOURCES if any(call in code(one) for one in functions(path))]
    return {"severity": "high" if callers else "low", "callers": callers}


def report(_):
    rated = results("rate")
    bugs = [(level, row["input"]) for level in ("high", "low") for row in rated if row["output"]["severity"] == level]
    lines = [f"- {level}: {bug['input']['input']}: {bug['output']['evidence']}" for level, bug in bugs]
    false_alarms = sum(not row["output"]["confirmed"] for row in results("confirm"))
    return write("report.md", ["# Review of shop", "", *lines, "", f"Not reproduced: {false_alarms}."])


def parse(path):
    return ast.parse(Path(path).read_bytes())


def functions(path):
    return [node for node in parse(path).body if isinstance(node, ast.FunctionDef)]


def code(function):
    return ast.unparse(function.body[1:] if ast.get_docstring(function) else function.body)


def results(phase):
    rows = map(json.loads, subprocess.check_output(["waypost", "export", "--phase", phase]).splitlines())
    return [row for row in rows if row["status"] == "done"]


def write(name, lines):
    Path("review").mkdir(exist_ok=True)
    Path("review", name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return f"Wrote review/{name}."


def main():
    phases = {phase.__name__: phase for phase in (survey, inspect, confirm, rate, report)}
    work = phases[os.environ["WAYPOST_PHASE"]]
    # A model would read the brief. Its last line is there for scripts: the units, as JSON.
    units = json.loads(sys.stdin.buffer.read().splitlines()[-1])
    answers = [{"id": unit["id"], "output": work(unit["data"])} for unit in units]
    answer = answers if work in (inspect, rate) else answers[0]["output"]
    print(answer if isinstance(answer, str) else json.dumps(answer))


if __name__ == "__main__":
    main()
