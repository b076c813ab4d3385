"""The shell command that a host runs for a hook. Whatever becomes of waypost, it exits 0.

A host may have the user approve a hook again whenever one byte of its command changes.
"""

from waypost.hooks.events import HookSpec
from waypost.system.state_folder import IN_SHELL


def posix(host: str, spec: HookSpec, *, user: bool = False) -> str:
    """Build the line for sh. It names no local path, so a team can commit it. pipx and uv use ~/.local/bin."""
    failed = f'echo "$(date -u +%FT%TZ) {host} {spec.event}: waypost exited $e (127: not on PATH)" >>"$d/hooks.log"'
    run = f'PATH="$PATH:$HOME/.local/bin" {_hook(host, spec, user)} || {{ e=$?; mkdir -p "$d" && {failed}; }}'
    if spec.pending or spec.mentions:
        run = f'p=$(cat); g=; {_gates(spec)}[ -z "$g" ] || printf %s "$p" | {run}'
    return f"d={IN_SHELL}; {{ {run}; }} 2>/dev/null; exit 0"


def _gates(spec: HookSpec) -> str:
    """Tests of the payload `$p`, each of which sets `$g` if waypost has to run. `$d` is the state folder."""
    gates = ""
    if spec.mentions:
        gates += f"case $p in *'{spec.mentions}'*) g=1;; esac; "
    if spec.pending:
        gates += 'for f in "$d"/owed/*; do [ -e "$f" ] && case $p in *"${f##*/}"*) g=1;; esac; done; '
    return gates


def powershell(host: str, spec: HookSpec, *, user: bool = False) -> str:
    """Build the line for PowerShell. It has no gate, since PowerShell starts more slowly than Python."""
    return f"try {{ {_hook(host, spec, user)} }} catch {{ }}; exit 0"


def portable(host: str, spec: HookSpec, *, user: bool = False) -> str:
    """Build a line for both sh and PowerShell, even after a pipe. It has no gate, and logs no missing program."""
    return f"{_hook(host, spec, user)}; exit 0"


def _hook(host: str, spec: HookSpec, user: bool) -> str:
    return f"waypost hook {host} {spec.event}" + (" --user" if user else "")
