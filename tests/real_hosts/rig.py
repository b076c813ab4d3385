"""One agent program in a scratch home and project, talking to the scripted model."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from real_hosts import isolation, programs
from real_hosts.script import in_turn

PATIENCE = 400  # seconds; only a hung program should ever use them up


class Host:
    """`env` is the program's whole environment. Its PATH starts with `bin`, which has every host, and waypost."""

    name = ""
    full = 0  # a token count that makes it compact
    keeps_prompts = False  # through a compaction, by itself
    keeps_current_turn = False  # so that it cannot compact before a second prompt

    def __init__(self, project, model, cache):
        isolation.require()
        self.project, self.model, self.scratch = project, model, project.parent
        self.home, self.bin, temporary = (self.scratch / name for name in ("home", "bin", "tmp"))
        self.bin.mkdir()
        temporary.mkdir()
        programs.link_into(self.bin)
        (self.bin / "waypost").symlink_to(Path(sys.executable).with_name("waypost"))
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "PWD": str(project),
            "TMPDIR": str(temporary),
            "XDG_CACHE_HOME": str(cache),
            "SHELL": "/bin/bash",
            "TERM": "dumb",
            "LANG": "C.UTF-8",
        }
        self.write(self.home / ".profile", f'export PATH="{self.env["PATH"]}"\n')  # Codex runs login shells
        self.output = ""  # of the last turn
        self.call("git", "init", "--quiet")
        self.configure()

    def configure(self):
        """Point the program at the model, and trust the project."""
        raise NotImplementedError

    def command(self, resume):
        """The command line for one turn, whose prompt is on stdin."""
        raise NotImplementedError

    def approve_hooks(self):
        """Whatever the user still has to do after `waypost install`."""

    def install(self, *flags):
        self.call("waypost", "install", self.name, *flags)
        self.approve_hooks()

    def call(self, *words, code=0):
        """Run a command as the user would, in the project. Returns its stdout."""
        options = {"cwd": self.project, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
        ran = subprocess.run(words, capture_output=True, encoding="utf-8", **options)
        self._raise_script_errors()
        assert code in (None, ran.returncode), f"{words}: exit {ran.returncode}\n{ran.stdout}\n{ran.stderr}"
        return ran.stdout

    @contextmanager
    def running(self, *words):
        """A process to talk to through pipes. It is killed afterwards, or if it hangs."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(words, cwd=self.project, env=self.env, start_new_session=True, **pipes) as process:
            watchdog = threading.Timer(3 * PATIENCE, _kill, [process])
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                _kill(process)

    def turn(self, prompt, script=(), *, resume=False, flags=(), command=None, kill_when=None):
        """Run the program for one prompt, and return the agent's requests. `resume` continues the latest conversation.

        `script` is a function of the request, or replies to give in turn. `kill_when` is a file to wait for.
        """
        self.model.script = script if callable(script) else in_turn(script or [])
        before = len(self.model.requests)
        typed, printed = self.write(self.scratch / "prompt.txt", prompt), self.scratch / f"output-{before}.txt"
        with open(typed, "rb") as stdin, open(printed, "wb") as stdout:
            pipes = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.STDOUT}
            words = [*(command or self.command(resume)), *flags]
            process = subprocess.Popen(words, cwd=self.project, env=self.env, start_new_session=True, **pipes)
        try:
            deadline = time.monotonic() + PATIENCE
            while process.poll() is None and time.monotonic() < deadline and not (kill_when and kill_when.exists()):
                time.sleep(0.05)
        finally:
            _kill(process)
        self.output = printed.read_text(encoding="utf-8", errors="replace")
        self._raise_script_errors()
        assert process.returncode == (-signal.SIGKILL if kill_when else 0), self.output[-3000:]
        requests = [request for request in self.model.requests[before:] if request.kind == "agent"]
        assert requests, f"the prompt never reached the model\n{self.output[-3000:]}"
        return requests

    @property
    def hooks_log(self):
        path = self.home / ".local" / "state" / "waypost" / "hooks.log"
        return path.read_text(encoding="utf-8") if path.exists() else ""

    def write(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2), encoding="utf-8")
        return path

    def _raise_script_errors(self):
        if self.model.errors:
            raise self.model.errors[0]


def _kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
