"""The shell command that a host runs for a hook. Whatever becomes of waypost, it exits 0.

A host may have the user approve a hook again whenever one byte of its command changes.
"""

from waypost.denials.patterns import FOLDER, VARIABLE
from waypost.hooks.events import HookSpec
from waypost.hosts import registry
from waypost.system.plugin_paths import LAUNCHER
from waypost.system.state_folder import IN_SHELL

_NAMED_IN_PAYLOAD = 'do [ -e "$f" ] && case $p in *"${f##*/}"*) g=1;; esac; done; '
# These gates name no $PWD or $HOME, because a host may paste such variables into the line before a shell reads it.
_PATTERNS_IN_POSIX = (
    f'[ -e "${{{VARIABLE}-}}" ] && g=1; set -- "$d"/{FOLDER}/*; w=.; '
    f'while set -- "$@" $w/.waypost/local/{FOLDER}/*; [ -d $w/.. ] && ! [ $w -ef $w/.. ]; do w=$w/..; done; '
    f'for f in "$@"; {_NAMED_IN_PAYLOAD}'
)
_PATTERNS_IN_POWERSHELL = (
    "$s = $env:XDG_STATE_HOME; if (!$s) { $s = '~/.local/state' }; "
    f"$f = @($s + '/waypost/{FOLDER}'); if ($env:{VARIABLE}) {{ $f += $env:{VARIABLE} }}; "
    "for ($w = [IO.DirectoryInfo](Get-Location).ProviderPath; $w; $w = $w.Parent) "
    f"{{ $f += $w.FullName + '/.waypost/local/{FOLDER}' }}; "
    "$g = Get-ChildItem -LiteralPath $f -ErrorAction Ignore; "
)
_PYTHON_IN_POWERSHELL = "$y = 'python'; if (Get-Command py -ErrorAction Ignore) { $y = 'py' }; & $y"


def posix(host: str, spec: HookSpec, *, user: bool = False, plugin: bool = False) -> str:
    """Build the line for sh. It names no local path, so a team can commit it. pipx and uv use ~/.local/bin."""
    failed = f'echo "$(date -u +%FT%TZ) {host} {spec.event}: waypost exited $e (127: not on PATH)" >>"$d/hooks.log"'
    program = f'sh "{registry.get(host).plugin_root}/{LAUNCHER}"' if plugin else "waypost"
    if plugin and _needs_launcher(host, spec):
        spec = spec._replace(mentions="waypost")
    hook = f"{program} {_hook(host, spec, user, plugin)}"
    run = f'PATH="$PATH:$HOME/.local/bin" {hook} || {{ e=$?; mkdir -p "$d" && {failed}; }}'
    if spec.pending or spec.mentions or spec.patterns:
        run = f'p=$(cat); g=; {_gates(spec)}[ -z "$g" ] || printf %s "$p" | {run}'
    return f"d={IN_SHELL}; {{ {run}; }} 2>/dev/null; exit 0"


def _gates(spec: HookSpec) -> str:
    """Tests of the payload `$p`, each of which sets `$g` if waypost has to run. `$d` is the state folder."""
    gates = ""
    if spec.mentions:
        gates += f"case $p in *'{spec.mentions}'*) g=1;; esac; "
    if spec.pending or spec.patterns:  # zsh would abort at a glob that matches nothing
        gates += '[ -z "$ZSH_VERSION" ] || setopt nonomatch; '
    if spec.pending:
        gates += f'for f in "$d"/owed/*; {_NAMED_IN_PAYLOAD}'
    return gates + (_PATTERNS_IN_POSIX if spec.patterns else "")


def powershell(host: str, spec: HookSpec, *, user: bool = False, plugin: bool = False) -> str:
    """Build the line for PowerShell. Its one gate leaves the payload unread, which a pipe would encode anew."""
    run = f"waypost {_hook(host, spec, user, plugin)}"
    if plugin:
        launcher = f'"{registry.get(host).plugin_root.replace("$", "$env:")}/{LAUNCHER}"'
        run = f"{_PYTHON_IN_POWERSHELL} -I -S {launcher} {_hook(host, spec, user, plugin)}"
    if spec.patterns and not (plugin and _needs_launcher(host, spec)):
        run = f"{_PATTERNS_IN_POWERSHELL}if ($g) {{ {run} }} else {{ $null = [Console]::In.ReadToEnd() }}"
    return f"try {{ {run} }} catch {{ }}; exit 0"


def portable(host: str, spec: HookSpec, *, user: bool = False, plugin: bool = False) -> str:
    """Build a line for both sh and PowerShell, even after a pipe. It has no gate, and logs no missing program."""
    return f"waypost {_hook(host, spec, user, plugin)}; exit 0"


def _needs_launcher(host: str, spec: HookSpec) -> bool:
    """Whether a plugin's hook has to see each command that names waypost, to put the launcher's path in it."""
    return spec.patterns and not registry.get(host).plugin_on_path


def _hook(host: str, spec: HookSpec, user: bool, plugin: bool) -> str:
    return f"hook {host} {spec.event}" + (" --plugin" if plugin else " --user" if user else "")
