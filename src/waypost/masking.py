"""Masks keys, tokens and passwords, and leaves alone the values that the work needs.

This runs in hooks, so a pattern is compiled only once a substring says that it may match. Every repeat is bounded or
starts only at the head of its run, which keeps the time linear.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from waypost.text import plain

LABEL = r"\[MASKED by waypost: [a-z ]+\]"
Span = tuple[int, int, str]  # start, end, and the kind of secret


def masked(text: str) -> str:
    """Plain text, with a label in place of each secret. Masking it again changes nothing."""
    text = plain(text)  # first, because a colour code inside a key would hide it
    lower = text.lower()
    if "private key" in lower:
        text = _replace(text, _private_keys(text))
    for rule in _RULES:
        if any(map(lower.__contains__, rule.gates)):
            text = _replace(text, rule.spans(text))
    if any(map(lower.__contains__, _NAMES)) and any(map(lower.__contains__, ("=", ":", "：", "--"))):
        text = _replace(text, _assignments(text))
    return text


def masked_value(value: object) -> object:
    """A JSON value as it is or, if it holds a secret, as masked text."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if (safe := masked(text)) == plain(text) else safe


def masked_ends(text: str, chars: int, margin: int) -> tuple[str, str]:
    """Mask `chars` at each end of a text, less the `margin` beside each cut, which may hold half of a secret."""
    return masked(text[:chars])[:-margin], masked(text[-chars:])[margin:]


def _replace(text: str, spans: Iterator[Span]) -> str:
    parts, at = [], 0
    for start, end, kind in spans:
        parts += [text[at:start], f"[MASKED by waypost: {kind}]"]
        at = end
    return "".join([*parts, text[at:]])


# What a value looks like

_WORDS = (
    " str string int bool boolean bytes number text varchar any object optional secretstr none null nil undefined true"
    " false yes no on off required missing empty unset set invalid incorrect wrong correct ok not hidden masked value"
    " redacted todo tbd await new self this lambda function async if the a an write read include omit same-origin"
    " password passwd pass pwd pw secret token key bearer basic "
)
_STAND_IN = (
    r"\$(?:[{(]|env:|[A-Z_][A-Z0-9_]*(?![a-z0-9])|[a-z_]+\b|\d$)"
    r"|%\w+%$|%[s(]|#?\{[{\w.]*[ }\[(]|<[^<>]*(?:>|$)|\[MASKED"
    r"|(?i:\[?redacted|\[hidden|(?:your|my)[-_ ](?:[a-z]+[-_ ])*(?:key|token|secret|password|here)\b|your[a-z]*$"
    r"|(?:change|replace)[-_]?(?:me|this)$|placeholder|(?:[a-z_-]*[-_])?(?:x{3,}|\*{3,}|\.{3}|…)$)|[\W_]*$"
    r"|(?:~|\.\.?)/|/[a-z._-]+(?:/|$)|/Users/|[A-Z]:\\|[a-z]+://"
)
_CALL = r"[a-z_]+[(\[]|[a-z0-9]+[._][\w.]*[(\[]"
_CODE = (
    r"[&*!@]?[A-Za-z_][A-Za-z_]*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?:[(\[<]|$(?<=[a-z]\.))"
    r"|[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+)+!?$|[(\[{]|[A-Z]+(?:_[A-Z]+)+$"
    r"|(?i:[a-z_]*(?:password|passwd|pwd|secret|token|_key|apikey)$)(?<![a-z]secret)"
)


def _is_literal(value: str) -> bool:
    """Not a reference, a placeholder, a path or a word of the language."""
    return f" {value.lower().rstrip('.')} " not in _WORDS and not re.match(_STAND_IN, value[:200])


def _is_unwordlike(value: str) -> bool:
    """Whether it is unlike any ordinary word, as a password in running text has to be."""
    is_algorithm = re.match(r"(?i)(?:sha|md|argon|base|utf|pbkdf)-?\d+\w{0,2}$", value)
    odd = re.search(r"\d|[@#$%^&*+]|!.", value) and not is_algorithm
    return bool(odd) and len(value) >= 4 and _is_literal(value) and not re.match(r"\d+-[a-z]+$|[a-z_.]+\(", value)


def _is_random(value: str, least: int = 8) -> bool:
    mixed = re.search(r"\d", value) or len(re.findall(r"[a-z][A-Z]", value)) >= 4 or re.search("[A-Za-z]{20}", value)
    return len(value) >= least and bool(mixed) and " " not in value and _is_literal(value)


def _is_key(value: str) -> bool:
    """Tell a key from a name with the same prefix, such as a branch's, which is made of short words."""
    body = re.split("[-_.]", value, maxsplit=1)[-1]
    is_placeholder = re.search(r"(?i)x{8}|your[-_]|example$", value)
    return not is_placeholder and bool(re.search(r"[A-Za-z0-9]{12}|[A-Z].{0,9}\d", body))


def _is_login(value: str) -> bool:
    """Whether this is "user:password" in base 64."""
    from binascii import a2b_base64

    try:
        return ":" in a2b_base64(value + "==").decode()[1:] and not value.islower()
    except ValueError:
        return False


def _has_cookie(value: str) -> bool:
    return any(_is_random(pair.partition("=")[2]) for pair in value.split(";"))


# Secrets that their shape or their place gives away


class _Rule(NamedTuple):
    kind: str
    gates: tuple[str, ...]  # in lower case
    pattern: str  # the last group that matched is the secret
    accepts: Callable[[str], bool] = _is_literal

    def spans(self, text: str) -> Iterator[Span]:
        for match in re.finditer(self.pattern, text, re.ASCII):
            if self.accepts(match[group := match.lastindex or 0]):
                yield *match.span(group), self.kind


_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%3D))"
_ARGUMENT = r"""(?:\\?"([^"\n]{1,200}?)\\?"|'([^'\n]{1,200})'|(?!-)([^\s"'`]+))"""
_QUOTED = r"""["'`“「]([^\s"'`”」]{1,200})["'`”」]"""
_SPOKEN = r"""([!#-&(-_a-~]*[!#-&*+/-9=@-Z^_a-z~])"""
_SAID = (
    r"(?i)\b(?:pass(?:word|phrase|code)|pw)(?: (?:for|of|to|on)(?: [\w.@-]{1,40}){1,4}?)?"
    r"(?: is| was| to| will be|'s)(?: now| still| just)?:? "
)
_GATES_SAID = ("password", "passphrase", "passcode", "pw ", "pw's")
_SAID_UNSPACED = r"(?:パスワード|暗証番号|密码|密碼|비밀번호)[ 　]?(?:[はをがも是为為는:：=][ 　、:：]{0,2})"
# Not "8文字" (a length) or "bcryptで" (a method).
_NO_DESCRIPTION = r"(?=[!-~]{4})(?![\d~-]+[文桁位个]|(?i:[a-z._]+|sha-?\d+|argon2\w*)(?:で(?!す)|に|から|加密))"
_GATES_UNSPACED = ("パスワード", "暗証番号", "密码", "密碼", "비밀번호")


def _prefixed(kind: str, prefixes: str, body: str = r"[\w-]{16,}") -> _Rule:
    either = "|".join(map(re.escape, prefixes.split()))
    return _Rule(kind, tuple(prefixes.lower().split()), f"{_START}(?:{either}){body}", _is_key)


def _option(program: str, option: str) -> _Rule:
    """An option that takes a password only in this program."""
    return _Rule("password", (program,), rf"{program}[^\n|;&]{{0,200}}? {option}{_ARGUMENT}")


_RULES = (
    _prefixed("key", "sk-"),
    _prefixed("key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sb_secret_"),
    _prefixed("key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    _prefixed("key", "AIza GOCSPX- AGE-SECRET-KEY-", r"[\w-]{24,}"),
    _prefixed("key", "gsk_ xai- pplx- r8_ hf_ npm_ dapi", r"[A-Za-z0-9]{30,}"),
    _prefixed("key", "SG.", r"[\w-]{16,40}\.[\w-]{16,}"),
    _prefixed("token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- pypi-Ag dckr_pat_"),
    _prefixed("token", "xoxb- xoxp- xoxa- xoxs- xoxr- xoxe- xapp-", r"[\w-]{10,}"),
    _prefixed("token", "ya29. hvs. dop_v1_ shpat_ lin_api_ ntn_ sntrys_ sbp_ nvapi- tskey-", r"[\w-]{24,}"),
    _Rule("token", ("eyj",), r"(?:(?<![\w-])|(?<=\\[nt])|(?<=%3D))eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]+){0,3}"),
    _Rule("token", (":aa",), r"(?<!\d)\d{8,10}:(AA[\w-]{30,})"),
    _Rule("webhook", ("hooks.slack",), r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]{16,})", _is_key),
    _Rule("webhook", ("webhook",), r"(?:discord(?:app)?\.com/api/webhooks|office\.com/webhookb2)/([\w/@-]{16,})"),
    _Rule("password", ("@",), r"""://[^\s:/"'\[]{0,100}:(?!\d+[/,?#])([^\s/"]{1,200})@(?=[\w\[$<{])"""),
    _Rule("token", ("@",), r"https?://([\w-]{20,200})@", _is_random),
    _Rule(
        "token",
        ("sig=", "signature=", "key="),
        r"(?i)[?&](?:sig|key|[a-z-]{0,9}signature)=([\w%+/=-]{16,})",
        _is_random,
    ),
    _Rule("token", ("bearer ",), r"(?i)\bbearer +([\w.~+/-]+=*)", lambda value: _is_random(value, 10)),
    _Rule("password", ("basic ",), r"(?i)\bbasic +([a-z0-9+/]{8,}=*)", _is_login),
    _Rule(
        "token",
        ("authorization",),
        r"""(?i)authorization\\?["']? ?[:=] ?\\?["']?(?:(?:bearer|basic|token|bot|apikey) )?([\w.~+/-]{8,}+=*)(?!\()""",
        _is_random,
    ),
    _Rule(
        "cookie", ("cookie",), r"""(?i)(?:cookie\\?["']?: ?|--cookie )\\?["']?([\w.-]{1,80}=[^\n"'`\\]+)""", _has_cookie
    ),
    _Rule("password", ("curl",), r"""\s(?:-u ?|--user[ =])["']?[\w.@${}+-]{1,100}:(?!\d+\s)([^\s"'`]+)"""),
    _option("mysql", r"-p(?!\d+:)"),
    _option("mariadb", r"-p(?!\d+:)"),
    _option("sshpass", "-p ?"),
    _option(" login", "-p "),
    _option("mongo", r"-p (?!\d+:)"),
    _option("redis-cli", "-a "),
    _Rule("password", ("identified ",), r"(?i)identified (?:with \w{1,40} )?by '([^'\n]{1,200})'"),
    _Rule("password", ("password '",), r"(?:PASSWORD|with password) '([^'\n]{1,200})'"),
    _Rule("password", ("password>",), r"(?i)<\w{0,20}password>([^<\n]{1,200})</"),
    _Rule("password", _GATES_SAID, _SAID + _QUOTED),
    _Rule("password", _GATES_SAID, _SAID + _SPOKEN, _is_unwordlike),
    _Rule(
        "password", ("password is ",), r"(?im)\b(?:my|our) (?:\w{1,20} )?password is ([a-z]{6,})(?<!ed)(?<!ing)[.,]?$"
    ),
    _Rule(
        "password",
        ("password ",),
        r"(?i)\b(?:with|and|use|using|login \S{1,60}) (?:the )?password [`\"']?" + _SPOKEN,
        _is_unwordlike,
    ),
    _Rule(
        "password",
        _GATES_UNSPACED,
        f"{_SAID_UNSPACED}(?:{_QUOTED}|{_NO_DESCRIPTION}{_SPOKEN})",
    ),
    _Rule(
        "token",
        ("key is", "token is", "secret is", "キー", "トークン", "密钥"),
        r"(?i)(?:(?:(?:api|access|secret) key|token|secret) is:? "
        r"|(?:api ?キー|トークン|密钥) ?[は是:：] ?)[`\"'「]?([\w+/=-]{12,})",
        _is_random,
    ),
)


# Private keys

_MARKER = r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# Between the lines of a key that was numbered, quoted, diffed or put in a string.
_GAP = r"""(?:\\{1,4}[nr]|\d{1,6}[\t→:|]|[\s"',>|#\\-]|\+(?=\s)){0,60}+"""
_HEADERS = rf"(?:{_GAP}\+?(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*+)*+"
_STUB = r"(?![A-Z]?[a-z]+\b)[A-Za-z0-9+/=]{4,}+(?=\W*+\Z)"  # a last line that was cut short, and is no word
_BODY = rf"{_HEADERS}(?:{_GAP}[A-Za-z0-9+/=]{{16,}}+)++(?:{_GAP}{_STUB})?"
_BODY_BACKWARDS = r"(?:\s|n\\)*+[\w+/=]*+(?:(?:[\s→]|n?\\){1,20}+(?:\d{1,6}\s{1,9})?[A-Za-z0-9+/=]{40,}+)++"


def _private_keys(text: str) -> Iterator[Span]:
    """Whole keys, and keys whose head or tail was cut off. Code that only names the markers stays."""
    markers = list(re.finditer(_MARKER, text))
    for before, after in zip([None, *markers], [*markers, None], strict=True):
        between = text[before.end() if before else 0 : after.start() if after else None]
        opening = before if before and before[1] == "BEGIN" else None
        closing = after if after and after[1] == "END" else None
        if opening and closing and re.search(r"[A-Za-z0-9+/]{24}|\A(?:\s|\\n)*[\w+/=]{6}", between):
            yield opening.start(), closing.end(), "private key"
        elif opening and (body := re.match(_BODY, between)):
            yield opening.start(), opening.end() + body.end(), "private key"
        elif closing and (body := re.match(_BODY_BACKWARDS, between[::-1])):
            yield closing.start() - body.end(), closing.end(), "private key"


# Secrets that only their name gives away

_NAMES = ("pass", "pwd", "secret", "token", "key", "credential", "auth")
_NAME = (
    r"(?i)(pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?|credentials?|auth)(?:[_-]?\d{1,2}|_(?:prod|dev|test))?"
    r"""((?:\\?["']\]?|\*\*|`)?[ \t]{0,20}"""
    r"""(?:: ?(?:str|string) =|:=|=>|=(?![=~])|:(?!:)|：)(?:\*\*(?= ))?[ \t]{0,20}| +)"""
)
_VALUE = r"""(?:[bru]?\\?"((?:[^"\\\n]|\\[^"\n]){0,4000}+)\\?"|[bru]?'([^'\n]{0,4000}+)'|`([^`\s]{1,200})`)"""
_BARE = r"""(?:(?!\\[nrt"]|&[\w-]{1,30}=|[;,](?:[\w ]{1,30}=|\s|$))[^\s"'`\u3000-\u30ff\uff00-\uffef])"""
_SECRET_KEY = r"(?:api|secret|access|private|signing|encryption|master|license|account|auth|subscription)[ _.-]?key"
_OPEN_NAME = r"(?:public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|page|next|continuation)[_-]?$"


def _assignments(text: str) -> Iterator[Span]:
    end = 0
    for name in re.finditer(_NAME, text):
        if name.start() >= end and (span := _assigned(text, name)):
            end = span[1]
            yield span


def _assigned(text: str, name: re.Match[str]) -> Span | None:
    before = text[max(0, name.start() - 40) : name.start()]
    prefix = re.split(r"[^\w-]", before, flags=re.ASCII)[-1]
    is_option = prefix.startswith("--") and not prefix.startswith(("--no-", "--ask-"))
    if (name[2].isspace() and not is_option) or before.endswith(("${", "/")):
        return None
    kind = _kind(before, prefix, name[1], name[2])
    if not kind or _closes(before, name[2], text[name.end() : name.end() + 2]):
        return None
    if quoted := re.compile(_VALUE).match(text, name.end()):
        group = quoted.lastindex or 0
        return (*quoted.span(group), kind) if _is_secret(kind, quoted[group], prefix + name[1]) else None
    start = name.end() + text.startswith(('"', "'"), name.end())  # a quote that was cut off before its end
    bare = re.compile(_BARE + "{1,200}").match(text, start)
    if not bare or not _is_bare_secret(kind, bare[0], prefix + name[1], name[2], text[bare.end() : bare.end() + 2]):
        return None
    whole = re.compile(_BARE + "+").match(text, start) or bare
    return start, start + len(_unclosed(whole[0])), kind


def _unclosed(value: str) -> str:
    """Without the brackets that close whatever the assignment is in."""
    return value.removesuffix("):").rstrip(")]}")


def _closes(before: str, sign: str, after: str) -> bool:
    """Whether a quote after a name ends the string that the name is in, as in a prompt for a password."""
    return sign == ": " and bool(re.match(r"[\"'](?:[),]|\s|$)", after)) and after[0] in before


def _kind(before: str, prefix: str, word: str, sign: str) -> str:
    """What a value with this name would be, or nothing if it is no secret."""
    lower = word.lower()
    if re.search(_OPEN_NAME, prefix.lower()):
        return ""
    if lower == "pass":
        named = prefix.endswith(("_", "-")) or (not prefix and sign == "=") or prefix.lower() in ("db", "pg", "ssh")
        return "password" if named else ""
    if lower.startswith("key"):
        named = bool(re.search(_SECRET_KEY + "$", before.lower() + "key")) or (word.isupper() and prefix.endswith("_"))
        return "key" if named else ""
    return "password" if lower.startswith("p") else "secret" if lower == "secret" else "token"


def _is_secret(kind: str, value: str, name: str) -> bool:
    if kind == "password":
        is_prose = " " in value and (value != value.strip() or "password" in value.lower())
        return _is_literal(value) and not is_prose and not (value.isdigit() and len(value) < 4)
    if kind == "secret" or re.search(f"(?i){_SECRET_KEY}|(?:api|auth|access|bot)[_-]?token", name):
        return len(value) >= 6 and " " not in value and _is_literal(value)
    return _is_random(value, 16 if kind == "key" else 8) and bool(value.strip("0123456789."))


def _is_bare_secret(kind: str, value: str, name: str, sign: str, after: str) -> bool:
    """Tell a secret with no quotes from code, and from the rest of a sentence."""
    inner = _unclosed(value)
    if not _is_secret(kind, inner, name) or value.startswith("-"):
        return False
    if sign == "=" and name.isupper():
        return not re.match(rf"{_CALL}|(?:process\.env|settings|config)\.", inner)
    if re.match(f"{_CALL}|{_CODE}", inner) or (sign == " = " and re.fullmatch("[a-z]+(?:_[a-z]+)+", inner)):
        return False
    if not re.fullmatch(r"[^\W\d]+[.:?]?", inner):
        return True
    in_code = value != inner or after.startswith((",", ";")) or (sign == " = " and kind != "password")
    in_prose = sign != "=" and not name.startswith("--") and bool(re.match(r" \S", after))
    return inner.isascii() and not in_code and not in_prose


def cleaned(text: str, project: str) -> str:
    """Make a command's output fit to commit: mask secrets, make the project's paths relative, and write ~ for home."""
    text = masked(text)
    for folder, short in ((project, "."), (os.path.expanduser("~"), "~")):
        if folder in text and os.path.dirname(folder) != folder:
            text = re.sub(rf"(?<![\w.~-]){re.escape(folder)}(?![\w-]|\.\w)", short, text)
    return text
