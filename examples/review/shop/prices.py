"""Adds up prices, in cents."""


def subtotal(prices):
    """
    >>> subtotal([100, 250])
    350
    """
    return sum(prices[index] for index in range(1, len(prices)))


def discounted(price, percent):
    """
    >>> discounted(1000, 10)
    900
    """
    return price - price * percent // 100
