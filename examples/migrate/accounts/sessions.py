import datetime


def new_session(user, expires):
    return {
        "user": user,
        "created": datetime.datetime.utcnow(),
        "expires": datetime.datetime.utcfromtimestamp(expires),
    }
