"""Reads a report as HTML."""

import re
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self._texts, self._open = html, [], {}, []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag != "meta":
            self._open.append(dict(attributes).get("id", tag))

    def handle_endtag(self, tag):
        self._open.pop()

    def handle_data(self, data):
        for name in set(self._open):
            self._texts.setdefault(name, []).append(data)

    def __getitem__(self, name):
        """The text inside the element with this id, or those with this tag."""
        return " ".join("".join(self._texts.get(name, ())).split())

    @property
    def heights(self):
        """The levels that the curve passes through, in percent of all units."""
        (path,) = (attributes["d"] for _, attributes in self.tags if attributes.get("class") == "curve")
        return [round(100 - float(y)) for y in re.findall(r"V([\d.]+)", path)]
