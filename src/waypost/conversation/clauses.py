"""Tells whether a quote is a whole clause of a message, and not a part that could mean the opposite."""

import re
import unicodedata

# A mark inside a word, as in "main.py" or "1,000", ends nothing. Chinese and Japanese put no space after one.
_SENTENCE_END = r"""[.!?;]+["')]*(?:\s|$)|[。\n]|(?<=[^\x00-\x7f])[!?;]"""
_CLAUSE_END = r"[,:](?:\s|$)|\s-{1,2}\s|[、—–]|(?<=[^\x00-\x7f])[,:]"
_LINKS = ("and", "but", "so", "then", "also")
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


def is_whole(quote: str, message: str) -> bool:
    """Whether the quote is one or more whole clauses of the message, whatever its case, spacing and closing mark."""
    wanted = [clause for sentence in _sentences(quote) for clause in sentence]
    if not wanted:
        return False
    sentences = _sentences(message)
    if len(wanted) == 1 and wanted[0].isascii() and " " not in wanted[0]:
        return wanted in sentences  # one word between commas is an item of a list: "don't commit, push, or deploy"
    clauses = [clause for sentence in sentences for clause in sentence]
    return any(clauses[at : at + len(wanted)] == wanted for at in range(len(clauses)))


def _sentences(text: str) -> list[list[str]]:
    text = unicodedata.normalize("NFKC", text).casefold().translate(_STRAIGHT)
    split = (map(_bare, re.split(_CLAUSE_END, sentence)) for sentence in re.split(_SENTENCE_END, text))
    return [list(filter(None, clauses)) for clauses in split]


def _bare(clause: str) -> str:
    words = clause.replace("`", "").strip(" \t\r\"'()*").split()
    while words and words[0] in ("-", *_LINKS):
        del words[0]
    return " ".join(words)
