"""The shell command that a host runs for a hook. Whatever becomes of waypost, it exits 0.

A host may have the user approve a hook again whenever one byte of its command changes.
"""

from waypost.hooks.events import HookSpec
from waypost.system.state_folder import IN_SHELL


def posix(host: str, wire: HookSpec, *, user: bool = False) -> str:
    """It names no path of this machine, so a team can commit it. pipx and uv put programs in ~/.local/bin."""
    failed = f'echo "$(date -u +%FT%TZ) {host} {wire.event}: waypost exited $e (127: not on PATH)" >>"$d/hooks.log"'
    run = f'PATH="$PATH:$HOME/.local/bin" {_hook(host, wire, user)} || {{ e=$?; mkdir -p "$d" && {failed}; }}'
    if wire.owed or wire.mentions:
        run = f'p=$(cat); g=; {_gates(wire)}[ -z "$g" ] || printf %s "$p" | {run}'
    return f"d={IN_SHELL}; {{ {run}; }} 2>/dev/null; exit 0"


def _gates(wire: HookSpec) -> str:
    """Tests of the payload `$p`, each of which sets `$g` if waypost has to run. `$d` is the state folder."""
    gates = ""
    if wire.mentions:
        gates += f"case $p in *'{wire.mentions}'*) g=1;; esac; "
    if wire.owed:
        gates += 'for f in "$d"/owed/*; do [ -e "$f" ] && case $p in *"${f##*/}"*) g=1;; esac; done; '
    return gates


def powershell(host: str, wire: HookSpec, *, user: bool = False) -> str:
    """With no gate: PowerShell takes longer to start than Python does."""
    return f"try {{ {_hook(host, wire, user)} }} catch {{ }}; exit 0"


def portable(host: str, wire: HookSpec, *, user: bool = False) -> str:
    """Valid in PowerShell, also after a pipe, and in a POSIX shell. It has no gate, and logs no missing program."""
    return f"{_hook(host, wire, user)}; exit 0"


def _hook(host: str, wire: HookSpec, user: bool) -> str:
    return f"waypost hook {host} {wire.event}" + (" --user" if user else "")
