from waypost.commands.call import Caller, Reply, position_data


def shelve(caller: Caller) -> Reply:
    """Set the task aside until it is resumed."""
    task = caller.task()
    task.shelve()
    again = f"waypost resume --task {task.name}"
    text = f"Task {task.name} is shelved. Do no more work on it.\nIf you are asked to take it up, run: {again}\n"
    return Reply(text, position_data(task.status()) | {"shelved": True, "command": None})
