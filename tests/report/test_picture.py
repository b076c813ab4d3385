"""The picture in docs/pattern.md."""

import subprocess
import sys
from xml.etree import ElementTree

from support import REPOSITORY


def test_the_picture_shows_what_waypost_says_now(project):
    subprocess.run([sys.executable, REPOSITORY / "examples/picture.py", "drawn.svg"], check=True)
    drawn = (project / "drawn.svg").read_text(encoding="utf-8")
    words = " ".join(ElementTree.fromstring(drawn).itertext())

    for part in ("$ waypost done 4", "REFUSED", "Never push", "by hand", "still to do", "step 3 is done"):
        assert part in words
    assert not any(part in words for part in ("waypost-picture-", "http", "url(", "@"))
    committed = (REPOSITORY / "docs/images/recovery.svg").read_text(encoding="utf-8")
    assert committed == drawn, "run `python examples/picture.py`"
