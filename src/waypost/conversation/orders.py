"""The person's prohibitions and corrections, and what they have since said about each."""

from typing import NamedTuple

from waypost.conversation import intent, phrases

_MOST = 400


class Quote(NamedTuple):
    """Words of the person."""

    text: str
    number: int  # of their message, from 1
    at: str = ""
    context: str = ""  # what the assistant had just said, where the words need it


class Order(NamedTuple):
    quote: Quote
    kind: str
    topic: frozenset[str]
    later: Quote | None = None  # words that may ease it
    withdrawn: bool = False

    @property
    def weight(self) -> int:
        return 0 if self.kind == "correction" else 1 + intent.says(phrases.EMPHASIS, self.quote.text)


class Orders:
    """A wrong guess must not cost a prohibition, so one that seems withdrawn is kept, beside the words that did it."""

    def __init__(self) -> None:
        self._orders: dict[str, Order] = {}
        self.dropped = 0

    def hear(self, message: Quote, context: str) -> None:
        for kind, text in intent.statements(message.text):
            quote = message._replace(text=text, context="")
            if kind in ("prohibition", "correction"):
                topic = frozenset(intent.topic(text))
                self._add(Order(quote if topic else quote._replace(context=context), kind, topic))
            elif self._orders:
                self._ease(quote, permits=kind == "permission")

    @property
    def binding(self) -> list[Order]:
        return [order for order in self._orders.values() if not order.withdrawn]

    @property
    def withdrawn(self) -> list[Order]:
        return [order for order in self._orders.values() if order.withdrawn]

    def _add(self, order: Order) -> None:
        key = order.quote.text.lower().strip("… .!。")
        self._orders.pop(key, None)  # said again, it binds again
        if not any(other.quote.number == order.quote.number and key in said for said, other in self._orders.items()):
            self._orders[key] = order
        if len(self._orders) > _MOST:
            for slight in sorted(self._orders, key=lambda key: self._orders[key].weight)[: _MOST // 4]:
                del self._orders[slight]
                self.dropped += 1

    def _ease(self, quote: Quote, *, permits: bool) -> None:
        # Without a word of permission, only a short, plain request can lift a "not yet".
        if not permits and len(quote.text) > 80:
            return
        topic = intent.topic(quote.text)
        retracts = permits and intent.says(phrases.WITHDRAWAL, quote.text)
        for key, order in self._orders.items():
            shared = order.topic & topic
            if order.withdrawn or order.quote.number == quote.number or not shared:
                continue
            covered = shared == order.topic
            if permits and (retracts or 2 * len(shared) >= len(order.topic)):
                wholly = (covered or (retracts and 2 * len(shared) >= len(order.topic))) and not intent.says(
                    phrases.ONE_OFF, quote.text
                )
                self._orders[key] = order._replace(later=quote, withdrawn=wholly and (retracts or topic <= order.topic))
            elif covered and intent.says(phrases.FOR_NOW, order.quote.text):
                self._orders[key] = order._replace(later=quote)
