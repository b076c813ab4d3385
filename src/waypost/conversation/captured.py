"""Makes what a command printed fit to be committed."""

import os
import re

from waypost.transcripts.secrets import masked


def cleaned(text: str, project: str) -> str:
    """With secrets masked, paths in the project made relative, and ~ for the user's home."""
    text = masked(text)
    for folder, short in ((project, "."), (os.path.expanduser("~"), "~")):
        if folder in text and os.path.dirname(folder) != folder:
            text = re.sub(rf"(?<![\w.~-]){re.escape(folder)}(?![\w-]|\.\w)", short, text)
    return text
