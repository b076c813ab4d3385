import datetime


def year_issued(seconds):
    return datetime.datetime.utcfromtimestamp(seconds).year
