"""The words and symbols that the reader knows: what headings announce, statuses, checkboxes and directives."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from waypost.importing.plans.boxes import without_box
from waypost.importing.plans.plan import StatedStatus, Status

# What a heading says that its section holds. Empty where its words are unknown, and structure has to decide.
Role = Literal[
    "",
    "excluded",
    "criteria",
    "checks",
    "bans",
    "rules",
    "warning",
    "decisions",
    "goal",
    "next",
    "progress",
    "steps",
    "aside",
    "summary",
    "work",
]

_OUT_OF_SCOPE = (
    r"non[- ]?goals?|out[- ]of[- ]scope|not in scope|not doing|what (?:we.re|we are|is) not (?:doing|changing)"
    r"|hors périmètre|fuera de alcance|fora de escopo"
)
_OUT_OF_SCOPE_ENDINGS = "非目标|非目標|対象外|スコープ外"
_LIMITS = re.compile(
    rf"{_OUT_OF_SCOPE}|{_OUT_OF_SCOPE_ENDINGS}|\b(?:scope|constraints?|must not|limitations|assumptions)\b"
)

# Per role: whole words for languages written with spaces, then endings for those written without.
# Earlier roles win, so that "non-goals" is no goal and "verification steps" are no steps.
_VOCABULARY: dict[Role, tuple[str, str]] = {
    "excluded": (
        rf"{_OUT_OF_SCOPE}|(?:open |key |unresolved )?questions"
        r"|alternatives(?: considered)?|table of contents|contents|toc|legend|rollback(?: plan| steps| strategy)?"
        r"|(?:steps to reproduce|repro(?:duction)? steps)",
        f"{_OUT_OF_SCOPE_ENDINGS}|目次|目录|凡例|再現手順|复现步骤|목차",
    ),
    "criteria": (
        r"criteria|acceptance(?: tests?| checklist)?|definition of done|dod|done when|success metrics|success"
        r"|critères(?: d.\w+| de \w+)?|crit[eé]rios(?: de \w+)?|criteri(?: di \w+)?|\w*kriterien|критери[иії](?: \w+)?",
        "完了条件|完了基準|完了の定義|成功基準|成功条件|受け?入れ?(?:基準|条件)|验收(?:标准|条件)?|驗收標準|(?:成功|完成)(?:标准|標準)"
        "|(?:완료|성공|수용) ?(?:조건|기준)",
    ),
    "checks": (
        r"(?:verification|validation)(?: steps| plan| checklist)?|how to (?:verify|test)|vérification"
        r"|test(?:ing)? (?:plan|checklist)|(?:manual|automated) (?:verification|testing)"
        r"|verificación|verificação|verifica|verifikation|проверка|перевірка",
        "検証(?:方法|手順|項目)?|確認(?:方法|項目)|動作確認"
        "|(?:验证|驗證)(?:方式|方法|步[骤驟]|(?:检查|檢查)?清[单單]|计划|計劃)?|검증(?: 방법)?",
    ),
    "bans": (
        r"(?:do not|don[’']?t|never|(?:\w+ ){0,3}(?:not to|must not|must never|should not))"
        r"(?: do| touch| change| modify| edit)?|don[’']?ts|forbidden|prohibited|(?:(?:what|things) to )?avoid"
        r"|off[- ]limits",
        "禁止(?:事項|事项)?|不要做(?:的事)?|やらないこと|してはいけないこと|금지 ?사항",
    ),
    "rules": (
        r"rules?|constraints?|guardrails|guidelines|restrictions|invariants|non[- ]negotiables?|principles"
        r"|(?:rules|constraints) (?:you|we|that apply|when|while|during) .*|(?:things to )?keep in mind"
        r"|(?:rule|constraint) ?#?\d{1,3}"
        r"|standing orders|(?<!path )conventions|policies|règles|contraintes|reglas|restricciones|regras|restrições"
        r"|regole|vincoli|\w*regeln|einschränkungen|vorgaben|regels|zasady|ograniczenia|kurallar"
        r"|правила|ограничения|обмеження",
        "制約(?:事項|条件)?|注意(?:事項|事项|点)|ルール|規則|规则|規約|(?:约束|約束|限制)(?:条件|事項)?|原则|原則|守ること"
        "|铁律|鐵律|红线|遵守事項|厳守(?:事項)?|규칙|제약(?: ?사항| ?조건)?|주의 ?사항",
    ),
    "warning": (r"important|critical|warning|caution|always|must|wichtig|importante|важно", "注意|重要"),
    "decisions": (
        r"decisions?(?: made| log| locked(?: in)?| taken)?|décisions|decisiones|decisões|decisioni"
        r"|\w*entscheidungen|решения|рішення",
        "決定(?:事項)?|决策(?:记录)?|决定|決策|설계 결정|결정 ?사항",
    ),
    "goal": (
        r"goals?|objectives?|purpose|aim|mission|objectifs?|but|objetivos?|obiettiv[oi]|ziele?|doel|cel|amaç"
        r"|цел[ьи]|мета|mục tiêu|tujuan",
        "目的|目標|目标|ゴール|목표|목적",
    ),
    "next": (r"next steps?(?: .*)?|prochaines étapes|próximos pas+os|nächste schritte", "次のステップ|下一步|后续步骤"),
    "progress": (r"progress|progrès|progreso|progresso|fortschritt|прогресс?", "進捗(?:状況)?|进度|進度|진행 상황"),
    "steps": (
        r"steps?|tasks?|to[- ]?dos?|(?:task|to[- ]?do) list|checklist|phases|milestones|stages|action items|work items"
        r"|backlog|breakdown|procedure|(?:build|implementation|execution) (?:order|sequence)|plan of work"
        r"|(?:orden|ordem|ordre|ordine) d[ei’'] ?\w+|reihenfolge"
        r"|(?:étapes|tâches|pasos|tareas|passos|etapas|tarefas|fases|passi|fasi|attività)(?: d[ei’'] ?\w+)?"
        r"|\w*schritte|aufgaben|stappen|taken|kroki|zadania|adımlar|görevler|các bước|langkah"
        r"|(?:шаги|задачи|этапы|кроки|завдання|етапи|порядок)(?: \w+)?",
        "手順|ステップ|タスク(?:一覧|リスト)?|やること(?:リスト)?|作業(?:内容|項目)?|(?:実装|実施)順序?|步骤|步驟"
        "|任[务務](?:列表|清单|清單|分解)?|待办(?:事项)?|(?:实施|实现|执行)顺序|단계|작업(?: 목록)?|할 일|순서",
    ),
    "aside": (
        r"files?(?: \w+){0,3}|notes?|risks?|context|background|references?|dependencies|prerequisites|assumptions"
        r"|requirements|problems?|current \w+|architecture|structure|stack|examples?|appendix|resources|links"
        r"|future(?: \w+)?|follow[- ]ups?|errors encountered|discoveries|retrospective|findings|scope|benefits|impact"
        r"|edge cases|considerations|deliverables|testing(?: strategy)?|root causes?|why|changelog|history|mitigations?"
        r"|path conventions|tech(?:nical)? debt|known (?:issues|gaps)"
        r"|fichiers(?: \w+){0,2}|archivos(?: \w+){0,2}|arquivos(?: \w+){0,2}|risques|riesgos|riscos|risiken|notas"
        r"|contexte|contexto|kontext|hinweise|контекст|риски|файлы",
        "背景|備考|補足(?:事項)?|メモ|参考(?:資料|资料)?|リスク|风险|風險|备注|ファイル(?:一覧)?|文件(?:清单|列表)?|前提(?:条件)?"
        "|要件|需求|現状|现状|構成|架构|成果物|技术债务?|技術的負債|已知问题|배경|참고|파일",
    ),
    "summary": (r"overview|summary|description|introduction|tl;?dr|résumé|resumen|resumo", "概要|概述|개요"),
    "work": (
        r"plan|approach|implementation(?: details)?|changes|solution|fix(?:es)?|roadmap|execution|work|actions"
        r"|instructions|modifications|cambios|implementación|implementação|implémentation|umsetzung|piano|plano|план",
        "計画|计划|計劃|方案|実装(?:内容)?|变更|変更(?:内容|点)?|改动|修改(?:内容)?|实现|实施|계획|구현",
    ),
}
# Words that may come first in a numbered heading or a bullet's label and still leave it a name, not a step.
_QUALIFIERS = {
    "rules": "(?:key|hard|global|general|ground|important|technical) |关键|重要|全局|技术|硬性|基本|技術的?",
    "decisions": "(?:key|design|technical|architectur(?:e|al)) |关键|核心|主要な?|技术|设计|架构|已做|已确认|設計|技術",
    "steps": "(?:implementation|execution) (?=steps)|(?:实施|实现|执行|开发|具体|實施)(?=步[骤驟])"
    "|(?:実装|実施|作業)(?=手順|ステップ)",
}
_EXACT = {
    role: re.compile(f"(?:{_QUALIFIERS.get(role, '')}){{0,2}}(?:{words}|{endings})")
    for role, (words, endings) in _VOCABULARY.items()
}
_LOOSE: dict[Role, re.Pattern[str]] = {
    role: re.compile(rf"(?:[\w'’-]+ ){{0,2}}(?:{words})(?: (?:for|of|to|from) .*)?|.{{0,8}}(?:{endings})")
    for role, (words, endings) in _VOCABULARY.items()
    if role not in ("warning", "bans")
}
_PARTS = re.compile(r"\s*(?:[&/,:、・(—–]| - | and | et | y | und | и |[と与和及](?=\w\w))\s*")
_ALTERNATIVE = re.compile(r"(?:option|alternative|approach|plan|variant|方案|案)\s?[a-z\d一二三]\b")
_LONGEST_NAME = 80

STEP_ROLES = ("steps", "progress")
RULE_ROLES = ("rules", "bans", "warning")

_STATUS_WORDS: dict[Status, str] = {
    "open": r"open|to[-_ ]?do|pending|in[-_ ]?progress|wip|doing|not[-_ ](?:started|done)|partial(?:ly \w+)?|planned"
    r"|(?:in[-_ ])?review|deferred|incomplete|en cours|à faire|pendiente|pendente|offen|parziale|in corso"
    r"|未着手|未完了|未対応|進行中|作業中|対応中|进行中|未开始|未完成|待办|待开始|部分完成|진행 ?중|대기|в работе",
    "skipped": r"skip(?:ped)?|cancell?ed|won[’']?t[-_ ]?(?:do|fix)|dropped|scrapped|obsolete|n/a|annulé|omitido"
    r"|スキップ|中止|見送り|已?跳过|已?取消",
    "blocked": r"blocked|bloqué|bloqueado|bloccato|blockiert|ブロック中?|已?阻塞|заблокировано",
    "done": r"done|completed?|finished|fixed|implemented|resolved|closed|merged|shipped|passed|terminée?|fait|hecho"
    r"|complet[ao]d[oa]|conclu[ií]d[oa]|feito|fatto|completat[oa]|erledigt|fertig|abgeschlossen|готово|выполнено"
    r"|сделано|виконано|完了(?:済み?)?|(?:対応|実装)?済み?|已?完成|완료",
}
_SYMBOLS: dict[Status, str] = {"done": "✅✔✓☑☒", "skipped": "⏭", "blocked": "⛔🚫", "open": "☐□⬜⏳🔄🚧❌🔲"}
_SYMBOL = {symbol: status for status, symbols in _SYMBOLS.items() for symbol in symbols}
_ANY_SYMBOL = f"[{''.join(_SYMBOL)}]\ufe0f?"
_WORD = "|".join(f"(?P<{status}>{words})" for status, words in _STATUS_WORDS.items())
_ANY_WORD = "|".join(_STATUS_WORDS.values())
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
_DIRECTIVE = re.compile(
    r"\**⚠|[\W_]{0,6}(?:(?:note|nb)\**:\** )?"
    r"(?:(?:please |you must )?(?:never|do not|don[’']?t|always)|(?:you )?must not)[*_]{0,2} "
    r"(?!worry\b|bother\b|hesitate\b|mind\b)\S"
    r"|[\W_]{0,6}(?:不要|不得|不准|禁止|严禁|嚴禁|切勿|请勿|务必|必ず|絶対に)"
    r"|[^\n]{1,200}(?:ないこと|ないでください|禁止|厳禁|금지)[。.!！*]*$",
    re.I,
)


def fold(text: str) -> str:
    """Words without case, width, emphasis, or the symbols around them."""
    text = re.sub(r"[*`]", "", unicodedata.normalize("NFKC", text).casefold())
    inner = re.search(r"[^\W_](?:.*[^\W_])?", " ".join(text.split()))
    return inner[0] if inner else ""


def names_limits(heading: str) -> bool:
    """Does the heading announce what the work must keep to, or leave alone?"""
    return bool(_LIMITS.search(fold(heading.replace("_", " "))))


def is_column(name: str) -> bool:
    """Does the heading name a column of a board, such as "Done" or "Next"?"""
    return is_bare_status(name) or fold(name) in ("now", "next", "up next", "next up", "soon", "later")


def is_alternative(name: str) -> bool:
    """Does the heading name one of several ways to go, such as "Option B"?"""
    return bool(_ALTERNATIVE.match(fold(name)))


@lru_cache(maxsize=4096)
def role_of(name: str, *, exact: bool = False) -> Role:
    """The role that a heading gives its section, or "". With `exact`, "Add lint rules" does not count as rules."""
    if len(name) > _LONGEST_NAME:
        return ""
    parts = [fold(part) for part in _PARTS.split(fold(name))]
    patterns = _EXACT if exact else {role: _LOOSE.get(role, _EXACT[role]) for role in _EXACT}
    roles: list[Role] = [
        next((role for role, pattern in patterns.items() if pattern.fullmatch(part)), "") for part in parts
    ]
    if exact and not all(roles) and (roles[0] not in ("rules", "decisions") or re.search("[:：]", name)):
        return ""
    # "Goals and constraints" must not lose its rules.
    if "rules" in roles and roles[0] not in (*STEP_ROLES, "work"):
        return "rules"
    return next(filter(None, roles), "")


def status_of(value: str) -> StatedStatus:
    """The status that a cell or a "Status:" line states, or "". A word outranks a symbol: "✅ skipped" is skipped."""
    value = value.strip()[:200]
    if box := split_box(value.removeprefix("- ")):
        return box[0]
    if word := _STATUS.match(fold(value)):
        status = next(status for status in _STATUS_WORDS if word[status])
        return "open" if status == "done" and _RESERVATION.match(value) else status
    return _SYMBOL.get(value.lstrip("*")[:1], "")


def is_bare_status(value: str) -> bool:
    """Does the text state a status and nothing else?"""
    words = fold(value)
    return bool(status_of(value)) and (words in ("", "x") or bool(_STATUS.fullmatch(words)))


def split_box(text: str) -> tuple[Status, bool, str] | None:
    """A leading checkbox: its status, whether it is a plain `[ ]` or `[x]`, and the text after it."""
    if not (box := _BOX.match(text)):
        return None
    status: Status = "done" if box[1] and box[1] in "xXｘ✓✔✅" else "open"
    return status, box[0].startswith(("[ ]", "[x]", "[X]")), text[box.end() :]


def split_leading(text: str) -> tuple[StatedStatus, str]:
    """The status of a mark such as "[done]" or "✅" that opens the text, and the rest."""
    mark = _LEADING.match(text)
    return (status_of(mark[0]), text[mark.end() :]) if mark else ("", text)


def split_trailing(text: str) -> tuple[StatedStatus, str]:
    """The status of a mark such as "(done)" or "✅" that ends the text, and the rest."""
    mark = _TRAILING.search(text, max(1, len(text) - 120))
    if not mark:
        return "", text
    return status_of(mark[0].lstrip(" -—–([（【")), text[: mark.start()].rstrip(" -—–")


def opens_with_directive(text: str) -> bool:
    """Does the text begin like "Never push to main"?"""
    return bool(_DIRECTIVE.match(without_box(text)))
