"""Checkboxes, status words and status symbols."""

import re

from waypost.importing.plans.words import fold

_WORDS = {
    "open": r"open|to[-_ ]?do|pending|in[-_ ]?progress|wip|doing|not[-_ ](?:started|done)|partial(?:ly \w+)?|planned"
    r"|(?:in[-_ ])?review|deferred|incomplete|en cours|à faire|pendiente|pendente|offen|parziale|in corso"
    r"|未着手|未完了|未対応|進行中|作業中|対応中|进行中|未开始|未完成|待办|待开始|部分完成|진행 ?중|대기|в работе",
    "skipped": r"skip(?:ped)?|cancell?ed|won[’']?t[-_ ]?(?:do|fix)|dropped|obsolete|n/a|annulé|omitido"
    r"|スキップ|中止|見送り|已?跳过|已?取消",
    "blocked": r"blocked|bloqué|bloqueado|bloccato|blockiert|ブロック中?|已?阻塞|заблокировано",
    "done": r"done|completed?|finished|fixed|implemented|resolved|closed|merged|shipped|passed|terminée?|fait|hecho"
    r"|complet[ao]d[oa]|conclu[ií]d[oa]|feito|fatto|completat[oa]|erledigt|fertig|abgeschlossen|готово|выполнено"
    r"|сделано|виконано|完了(?:済み?)?|(?:対応|実装)?済み?|已?完成|완료",
}
_SYMBOLS = {"done": "✅✔✓☑☒", "skipped": "⏭", "blocked": "⛔🚫", "open": "☐□⬜⏳🔄🚧❌🔲"}
_SYMBOL = {symbol: status for status, symbols in _SYMBOLS.items() for symbol in symbols}
_ANY_SYMBOL = f"[{''.join(_SYMBOL)}]\ufe0f?"
_WORD = "|".join(f"(?P<{status}>{words})" for status, words in _WORDS.items())
_ANY_WORD = "|".join(_WORDS.values())
_STATUS = re.compile(rf"(?:{_WORD})(?!\w)")
# "Done when CI passes", "Complete (50%)"
_RESERVATION = re.compile(r"\W*\w+[\s,(:*-]+(?:(?:when|if|once|except|in part|part(?:ial)?ly)\b|\d\d? ?%\W*$)", re.I)
_BOX = re.compile(r"[\[［]([ xX\u3000\xa0ｘ~/>!?✓✔✅-]?)[\]］](?!\()(?:\\?\*(?=\s))?\s*")
_LEADING = re.compile(rf"{_ANY_SYMBOL}\s*|[\[(（【](?:{_ANY_WORD})[\])）】](?!\()\s*|(?:DONE|TODO|BLOCKED):\s+", re.I)
_TRAILING = re.compile(
    rf"(?:{_ANY_SYMBOL}(?: ?[(（]?(?:{_ANY_WORD})[)）]?)?(?: ?\([^()]{{0,40}}\))?"
    rf"|[\[(（【](?:{_ANY_SYMBOL} ?)?(?:{_ANY_WORD})(?:(?:[:,：]| [-—–\d]| on | by )[^()\[\]]{{0,80}})?[\])）】]"
    rf"|\s[-—–] (?:{_ANY_SYMBOL} ?)?(?:{_ANY_WORD})(?: {_ANY_SYMBOL})?)$",
    re.I,
)
_BOX_IN_TEXT = re.compile(r"^(\s*+(?:>\s*+)*+(?:[-*+]|\d+[.)]|#+)?\s*+)\[[ xX~/-]\](?!\() ?|(?<=\| )\[[ xX]\](?= )")


def status_of(value: str) -> str:
    """The status that a cell or a "Status:" line states, or "". A word outranks a symbol: "✅ skipped" is skipped."""
    value = value.strip()[:200]
    if box := split_box(value.removeprefix("- ")):
        return box[0]
    if word := _STATUS.match(fold(value)):
        return "open" if word.lastgroup == "done" and _RESERVATION.match(value) else word.lastgroup or ""
    return _SYMBOL.get(value.lstrip("*")[:1], "")


def is_bare_status(value: str) -> bool:
    """Does the text state a status and nothing else?"""
    words = fold(value)
    return bool(status_of(value)) and (words in ("", "x") or bool(_STATUS.fullmatch(words)))


def split_box(text: str) -> tuple[str, bool, str] | None:
    """A leading checkbox: its status, whether it is a plain `[ ]` or `[x]`, and the text after it."""
    if not (box := _BOX.match(text)):
        return None
    status = "done" if box[1] and box[1] in "xXｘ✓✔✅" else "open"
    return status, box[0].startswith(("[ ]", "[x]", "[X]")), text[box.end() :]


def split_leading(text: str) -> tuple[str, str]:
    """The status of a mark such as "[done]" or "✅" that opens the text, and the rest."""
    mark = _LEADING.match(text)
    return (status_of(mark[0]), text[mark.end() :]) if mark else ("", text)


def split_trailing(text: str) -> tuple[str, str]:
    """The status of a mark such as "(done)" or "✅" that ends the text, and the rest."""
    mark = _TRAILING.search(text, max(1, len(text) - 120))
    if not mark:
        return "", text
    return status_of(mark[0].lstrip(" -—–([（【")), text[: mark.start()].rstrip(" -—–")


def without_box(line: str) -> str:
    """The line without its checkbox, so that ticking it does not change the text that it is part of."""
    return _BOX_IN_TEXT.sub(lambda box: box[1] or "", line)
