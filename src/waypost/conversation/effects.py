"""The lasting effects of tool calls: commits, pushes, stashes, pull requests and issues.

An exit code proves little, since `git commit && git push` fails after committing and `git push | tail` never fails. So
an effect counts where the program's own output reports it, or where the line's success implies it.
"""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from waypost.conversation.activity import Exchange
from waypost.conversation.commands import Part, parts
from waypost.shell.syntax import UNKNOWN

_COMMITTED = r"(?m)^\[(detached HEAD|\S+)(?: \([^)\n]+\))? ([0-9a-f]{7,40})\] (.*)"
_NOT_COMMITTED = r"nothing to commit|no changes added|fatal:|error:"
_PUSHED = r"(?m)^ ?[ +*] +(?:[0-9a-f]+\.{2,3}([0-9a-f]+)|\[new (?:branch|tag)\]) +\S+ +-> (\S+)"
_LINK = r"https?://[^\s\"'\\<>)]+/(?:pull|issues?|merge_requests|releases|browse)/[^\s\"'\\<>),]+"


class Commit(NamedTuple):
    hash: str  # empty where git was told to be quiet
    branch: str
    subject: str
    rewritten_by: str = ""  # a later command that may have undone it or changed its hash


class Publication(NamedTuple):
    what: str  # the command's first words, or the tool's name
    title: str
    link: str


class History:
    """What a conversation's git commands did, oldest first."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        self.commits: list[Commit] = []
        self.pushes: dict[str, str] = {}  # for each branch, the commit that it was last moved to, if git said
        self.stashes: list[str] = []  # with no later pop
        self.doubted: Commit | None = None  # a commit after the last of those, whose output hides whether it was made
        self.rebased = ""  # the branch of the last rebase, if it finished
        for exchange in exchanges:
            self._add(exchange)

    def _add(self, exchange: Exchange) -> None:
        output = exchange.result.text.replace("\r", "\n")
        reported = [Commit(hash, branch, subject) for branch, hash, subject in re.findall(_COMMITTED, output)]
        for part in parts(exchange.call.text):
            if part.purpose != "git":
                continue
            verb, worked = part.words[1], part.decides and exchange.result.ok is True
            if verb == "rebase":
                finished = re.search(r"Successfully rebased and updated refs/heads/(\S+)\.", output)
                self.rebased = finished[1] if finished else ""
            if verb in ("commit", "cherry-pick", "revert") or (verb == "merge" and "--continue" in part.words):
                if reported:
                    self._commit(part, reported.pop(0))
                elif verb == "commit" and (quiet := _quiet_commit(part, exchange, worked)):
                    self._commit(part, quiet)
                elif verb == "commit" and exchange.result.ok and not re.search(_NOT_COMMITTED, output):
                    self.doubted = Commit("", "", _subject(part, exchange))
            elif verb == "push":
                self._push(part, output, worked)
            elif verb == "stash":
                self._stash(part, output)
            elif _rewrites(part, output) and self.commits:
                command = " ".join(part.words)
                self.commits = [one._replace(rewritten_by=one.rewritten_by or command) for one in self.commits]

    def _commit(self, part: Part, commit: Commit) -> None:
        if "--amend" in part.words and self.commits and commit.branch in ("", self.commits[-1].branch):
            amended = self.commits.pop()
            commit = commit._replace(subject=commit.subject or amended.subject)
        self.commits.append(commit)
        self.doubted = None

    def _push(self, part: Part, output: str, worked: bool) -> None:
        for branch in re.findall(r"(?m)^ - \[deleted\] +(\S+)", output):
            self.pushes.pop(branch, None)
        if {"-n", "-d", "--delete"} & set(part.words):
            return
        # A fetch reports its branches in the same form, under "From".
        reports = re.findall(r"(?m)^To \S+\n((?: .*\n?)+)", output)
        moved = [(branch, hash) for report in reports for hash, branch in re.findall(_PUSHED, report)]
        if not moved and worked and "up-to-date" not in output:
            moved = [(f"`{' '.join(part.words)}`", "")]
        for branch, hash in moved:
            self.pushes.pop(branch, None)
            self.pushes[branch] = hash

    def _stash(self, part: Part, output: str) -> None:
        if "clear" in part.words[2:3]:
            self.stashes.clear()
        elif {"pop", "apply", "drop", "branch"} & set(part.words[2:3]):
            del self.stashes[-1:]
        elif saved := re.search(r"Saved working directory and index state (.*)", output):
            self.stashes.append(saved[1])


def _quiet_commit(part: Part, exchange: Exchange, worked: bool) -> Commit | None:
    """A commit whose report was not printed, or was cut off by a pipe."""
    subject, output = _subject(part, exchange), exchange.result.text
    logged = re.search(rf"(?m)^([0-9a-f]{{7,40}}) (?:\(.*\) )?{re.escape(subject)}", output) if subject else None
    if worked or (logged and not re.search(_NOT_COMMITTED, output)):
        return Commit(logged[1] if logged else "", "", subject)
    return None


def _subject(part: Part, exchange: Exchange) -> str:
    given = next((word for option, word in pairwise(part.words) if re.fullmatch(r"-[a-z]*m|--message", option)), "")
    if given and UNKNOWN not in given:
        return given.partition("\n")[0]
    message = re.search(
        r"""commit\b.{0,80}? -[a-z]*m ?(?:"\$\(cat <<.*\n\s*(.+)|"([^"\n]+)|'([^'\n]+))""", exchange.call.text
    )
    return message[message.lastindex or 0] if message else ""


def _rewrites(part: Part, output: str) -> bool:
    verb, rest = part.words[1], part.words[2:]
    if verb == "reset":
        return "--" not in rest and any(
            re.search(r"[~^]|@\{|^origin/|^[0-9a-f]{7,40}$|^main$|^master$", w) for w in rest
        )
    return verb in ("rebase", "pull") and "Successfully rebased" in output


def publications(exchanges: Iterable[Exchange]) -> list[Publication]:
    """What was done to pull requests, issues and releases, oldest first."""
    found: list[Publication] = []
    for call, result, _, _ in exchanges:
        if call.action != "shell":
            link = re.search(_LINK, result.text)
            if link and not re.match(r"(?i)\W*(?:error|fail)", result.text):
                name = call.name.rpartition("__")[2].strip("_")
                found.append(Publication(name, call.text if "create" in name else "", link[0]))
            continue
        links = [] if "already exists" in result.text else re.findall(rf"(?m)^({_LINK})\s*$", result.text)
        for part in parts(call.text):
            if part.words[0] not in ("gh", "glab") or len(part.words) < 3:
                continue
            worked = part.decides and result.ok is True
            if part.words[1] == "api":
                if "DELETE" in part.words and (comment := re.search(r"comments/(\d+)", " ".join(part.words))):
                    found = [one for one in found if not one.link.endswith(comment[1])]
                elif any(word.startswith("body=") for word in part.words):
                    posted = re.search(rf'"html_url": ?"({_LINK})"', result.text)
                    found += [Publication("gh api, posting text", "", posted[1])] if posted else []
            elif part.words[2] in ("create", "comment", "edit", "note") and links:
                found.append(Publication(" ".join(part.words[:3]), _title(part), links.pop(0)))
            elif part.words[2] in ("merge", "close", "reopen", "ready", "review", "comment") and worked:
                words = [word for word in part.words[3:] if re.fullmatch(r"\d+|--auto|--approve|https://\S+", word)]
                found.append(Publication(" ".join([*part.words[:3], *words]), "", ""))
    return list(dict.fromkeys(found))


def _title(part: Part) -> str:
    pairs = zip(part.words, part.words[1:], strict=False)
    return next((value for option, value in pairs if option in ("--title", "-t")), "")
