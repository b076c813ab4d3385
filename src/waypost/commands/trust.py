from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.commands.call import Caller, Reply
from waypost.runner.options import needing_trust
from waypost.system.trust import approve


def trust(caller: Caller, *, timeout: float, dry_run: bool) -> Reply:
    """Approve a task's verify commands, and its phases' commands and flags, exactly as they stand, for this folder."""
    task, root = caller.task(), Project.find().root
    inspector = Inspector(task)
    checks = inspector.verify_commands()
    of_phases = [(summary.phase, one) for summary in inspector.details().phases for one in needing_trust(summary.phase)]
    commands = list(dict.fromkeys([*checks, *(command for _, command in of_phases)]))
    if not dry_run:
        for command in commands:
            approve(root, command, timeout)
    verb, lines = "Would allow" if dry_run else "Allowed", []
    if checks:
        lines += [f"{verb} these to run in {root}, for up to {timeout:g} seconds each:", *map(_shown, checks)]
    if of_phases:
        lines.append(f"{verb} `waypost run` to start these in {root}:")
        lines += [_shown(f"phase {phase.name}: {command}") for phase, command in of_phases]
    text = "\n".join(lines) or f"Task {task.name} has no verify commands, so there is nothing to allow."
    return Reply(text + "\n", {"task": task.name, "commands": commands, "trusted": not dry_run})


def _shown(command: str) -> str:
    """Spell out anything that a terminal would act on, so that what is read is what is approved."""
    return "  " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in command)
