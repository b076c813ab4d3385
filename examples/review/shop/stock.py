"""Counts what is on the shelves."""


def can_supply(in_stock, wanted):
    """
    >>> can_supply(3, 3)
    True
    """
    return in_stock > wanted


def changes(levels):
    """
    >>> changes([5, 3, 4])
    [-2, 1]
    """
    return [levels[day] - levels[day - 1] for day in range(1, len(levels))]
