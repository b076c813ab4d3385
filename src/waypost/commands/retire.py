from waypost.commands.call import Caller, Reply, of_position
from waypost.errors import InputError


def retire(caller: Caller, id: str, said: str = "") -> Reply:
    """Withdraw a rule or decision. `said` is the whole clause, word for word, in which the user withdrew it."""
    if caller.is_tool and not said:
        raise InputError("Only the user withdraws a rule. Give their words in `said`, or leave the rule in force.")
    task = caller.task()
    task.retire(id, said=said)
    return of_position(task.status()._replace(news=f"Retired {id}."), id=id)
