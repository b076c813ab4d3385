"""Turns a basket into a bill."""

from shop.prices import discounted, subtotal


def bill(prices, percent):
    return discounted(subtotal(prices), percent)
