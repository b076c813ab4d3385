"""Splits a command line into simple commands.

`shlex` resolves backslashes. It knows nothing of substitutions, here-documents or PowerShell, and does not say what was
quoted, so the words' limits are found here.
"""

import re
import shlex
from itertools import count
from typing import NamedTuple

UNKNOWN = "$(…)"  # stands in a word for the output of a command
_DEEPEST = 40
# The runs are bounded because shlex takes quadratic time over a long one.
_POSIX = r"""(?sx)
    (?P<space>(?:[ \t\r]|\\\r?\n)+) | (?P<redirection>(?:\d|&)?(?:<<<|<<-?|>>|>\||[<>]&|<>|[<>](?!\()))
  | (?P<operator>&&|\|\||\|&|[;&|\n]) | (?P<literal>'[^']*') | (?P<escaped>\$'(?:[^'\\]|\\.)*+')
  | (?P<opaque>\$?\(\((?:[^()]|\([^()]*+\))*+\)\)|\$\{[^{}(]*\}) | (?P<substitution>[$<>]\(|`) | (?P<open>\()
  | (?P<close>\)) | (?P<quote>") | (?P<bare>(?:[^ \t\r\n;&|()<>'"`$\\]|\\[^\r\n]){1,2000}+|[$\\])
"""
_POWERSHELL = r"""(?sx)
    (?P<space>(?:[ \t\r]|`\r?\n|<\#.*?\#>)+) | (?P<redirection>[\d*]?(?:>>|>&|>)) | (?P<operator>&&|\|\||[;&|\n])
  | (?P<here>@'\r?\n.*?\n'@|@"\r?\n.*?\n"@) | (?P<literal>'(?:[^']|'')*+') | (?P<opaque>\$\{[^{}]*\}|\{\}|@\{[\w-]+\})
  | (?P<substitution>[$@]?\() | (?P<open>\{) | (?P<close>[)}]) | (?P<quote>")
  | (?P<bare>(?:[^ \t\r\n;&|(){}>'"`$@]|`[^\r\n])++|[$@`])
"""
_POSIX_QUOTED = r"""(?s)(?P<substitution>\$\((?!\()|`)|(?P<quote>")|(?P<text>(?:[^"`$\\]|\\.){1,2000}+|[$\\])"""
_POWERSHELL_QUOTED = r"""(?s)(?P<substitution>\$\()|(?P<text>(?:[^"`$]|`.|"")++|[$`])|(?P<quote>")"""


class Command(NamedTuple):
    """A simple command: one program with its arguments, or only assignments or redirections."""

    words: list[str]  # without quotes or redirections
    outputs: list[str]  # the files that it is redirected to
    inputs: list[str]  # the text of its here-documents
    then: str  # the operator after it; empty at the end
    subshells: tuple[int, ...]  # a number for each that it is in, outermost first
    is_substituted: bool  # another command takes its output, or runs it as part of its own work


class Line(NamedTuple):
    """A command line. Where it has a `fault`, the commands are those before that."""

    commands: list[Command]
    fault: str = ""


class _SyntaxError(Exception):
    pass


def split(text: str, *, powershell: bool = False, most_words: int = 100_000) -> Line:
    scanner = _Scanner(text, powershell, most_words)
    try:
        scanner.commands_until("", (), is_substituted=False)
    except _SyntaxError as error:
        return Line(scanner.found, str(error))
    return Line(scanner.found)


class _Scanner:
    def __init__(self, text: str, powershell: bool, most_words: int) -> None:
        self.found: list[Command] = []
        self._text, self._at, self._powershell, self._words_left = text, 0, powershell, most_words
        self._token = re.compile(_POWERSHELL if powershell else _POSIX)
        self._numbers = count()
        self._documents: list[tuple[str, bool, list[str]]] = []  # awaited: its last line, whether it expands, its owner

    def commands_until(self, closer: str, subshells: tuple[int, ...], *, is_substituted: bool) -> None:
        """Read commands up to and including `closer`, or to the end if that is empty."""
        if len(subshells) > _DEEPEST:
            raise _SyntaxError("it is nested too deeply")
        command, redirection = Command([], [], [], "", subshells, is_substituted), ""
        while True:
            kind, text = self._peek()
            if kind == "space":
                self._at += len(text)
            elif text.startswith("#"):
                self._at = self._line_end()
            elif kind == "redirection":
                self._at, redirection = self._at + len(text), text.lstrip("0123456789&*")
            elif kind in ("operator", "open", "close", "end") or text == closer:
                self._at += len(text)
                if command.words or command.outputs:
                    self.found.append(command._replace(then=text if kind == "operator" else ""))
                elif kind == "operator" and self.found and not self.found[-1].then:  # it follows a subshell
                    self.found[-1] = self.found[-1]._replace(then=text)
                command, redirection = Command([], [], [], "", subshells, is_substituted), ""
                if text == closer:
                    return
                if kind == "end":
                    raise _SyntaxError(f"a {closer} is missing")
                if kind == "open":
                    self._nested(text, subshells, is_substituted=is_substituted)
                elif text == "\n":
                    self._read_documents(subshells)
            else:
                self._add_word(command, redirection, closer)
                redirection = ""

    def _peek(self) -> tuple[str, str]:
        if match := self._token.match(self._text, self._at):
            return match.lastgroup or "", match[0]
        if self._at < len(self._text):
            raise _SyntaxError("a quotation mark is missing")
        return "end", ""

    def _line_end(self) -> int:
        end = self._text.find("\n", self._at)
        return len(self._text) if end < 0 else end

    def _nested(self, opener: str, subshells: tuple[int, ...], *, is_substituted: bool = True) -> str:
        closer = {"`": "`", "{": "}"}.get(opener, ")")
        self.commands_until(closer, (*subshells, next(self._numbers)), is_substituted=is_substituted)
        return UNKNOWN

    def _add_word(self, command: Command, redirection: str, closer: str) -> None:
        self._words_left -= 1
        if self._words_left < 0:
            raise _SyntaxError("it is too long")
        start, word = self._at, self._word(command.subshells, closer)
        if not redirection:
            command.words.append(word)
        elif redirection == "<<<":
            command.inputs.append(word)
        elif redirection.startswith("<<"):
            self._documents.append((word.lstrip("\\"), self._text[start : self._at].isidentifier(), command.inputs))
        elif ">" in redirection and not (redirection == ">&" and (word.isdigit() or word == "-")):
            command.outputs.append(word)

    def _word(self, subshells: tuple[int, ...], closer: str) -> str:
        pieces: list[str] = []
        while True:
            kind, text = self._peek()
            if kind == "open" and not self._powershell and pieces and pieces[-1].endswith("="):  # an array's items
                known = len(self.found)
                self._at += 1
                pieces.append(self._nested(text, subshells))
                self.found[known:] = [one for one in self.found[known:] if len(one.subshells) > len(subshells) + 1]
                continue
            if kind in ("space", "redirection", "operator", "open", "close", "end") or text == closer:
                return "".join(pieces)
            self._at += len(text)
            if kind == "substitution":
                pieces.append(self._nested(text, subshells))
            elif kind == "quote":
                pieces.append(self._quoted(subshells))
            else:
                pieces.append(self._unquoted(kind, text))

    def _unquoted(self, kind: str, text: str) -> str:
        if kind == "literal":
            return text[1:-1].replace("''", "'")
        if kind in ("escaped", "here"):
            return text[2:-2].strip() if kind == "here" else text[2:-1].replace("\\n", "\n").replace("\\'", "'")
        if self._powershell:
            return re.sub(r"(?s)`(.)", r"\1", text) if "`" in text else text
        if kind == "opaque" or "\\" not in text or re.search(r"\\(?:\w|$)", text):  # nobody escapes a letter: a path
            return text
        return "".join(shlex.split(f'"{text}"' if kind == "text" else text))

    def _quoted(self, subshells: tuple[int, ...], end: int | None = None) -> str:
        """Read up to the closing double quote or, in a here-document, to `end`."""
        pieces, token = [], re.compile(_POWERSHELL_QUOTED if self._powershell else _POSIX_QUOTED)
        while match := token.match(self._text, self._at, len(self._text) if end is None else end):
            self._at = match.end()
            if match.lastgroup == "substitution":
                pieces.append(self._nested(match[0], subshells))
            elif end is None and match.lastgroup == "quote":
                return "".join(pieces)
            elif end is None:
                pieces.append(self._unquoted("text", match[0]))
        if end is None:
            raise _SyntaxError("a quotation mark is missing")
        return ""

    def _read_documents(self, subshells: tuple[int, ...]) -> None:
        awaited, self._documents = self._documents, []
        for last_line, expands, inputs in awaited:
            start = end = after = self._at
            while after < len(self._text):
                end, after = self._at, self._line_end()
                if (line := self._text[end:after].strip()) == last_line:
                    break
                if subshells and line.startswith(last_line + ")"):
                    after = self._text.index(")", end)
                    break
                end = self._at = after = min(after + 1, len(self._text))
            inputs.append(self._text[start:end])
            if expands and ("`" in inputs[-1] or "$(" in inputs[-1]):
                self._substitute(start, end, subshells)
            self._at = after + self._text.startswith("\n", after)

    def _substitute(self, start: int, end: int, subshells: tuple[int, ...]) -> None:
        """Find what a here-document with a bare delimiter runs. A fault in it does not stop the rest of the line."""
        whole, known = self._text, len(self.found)
        self._text, self._at = whole[:end], start
        try:
            self._quoted(subshells, end)
        except _SyntaxError:
            del self.found[known:]
        self._text, self._documents = whole, []
