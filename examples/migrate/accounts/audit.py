import datetime


def entry(action):
    return f"{datetime.datetime.utcnow():%Y-%m-%d} {action}"
