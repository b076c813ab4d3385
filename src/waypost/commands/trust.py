from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.commands.call import Caller, Reply
from waypost.runner.options import needing_trust
from waypost.system.trust import approve


def trust(caller: Caller, *, timeout: float, dry_run: bool) -> Reply:
    """Approve a task's verify commands, exactly as they stand, for this folder."""
    task, root = caller.task(), Project.find().root
    inspector = Inspector(task)
    of_phases = (one for summary in inspector.details().phases for one in needing_trust(summary.phase))
    commands = list(dict.fromkeys([*inspector.verify_commands(), *of_phases]))
    if not dry_run:
        for command in commands:
            approve(root, command, timeout)
    verb = "Would allow" if dry_run else "Allowed"
    lines = [f"{verb} these to run in {root}, for up to {timeout:g} seconds each:"]
    # Anything that a terminal would act on is spelt out, so that what is read is what is approved.
    lines += ["  " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in command) for command in commands]
    text = "\n".join(lines) if commands else f"Task {task.name} has no verify commands, so there is nothing to allow."
    return Reply(text + "\n", {"task": task.name, "commands": commands, "trusted": not dry_run})
