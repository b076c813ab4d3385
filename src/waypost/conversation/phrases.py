"""The turns of phrase by which the user forbids, corrects, permits or merely assents, in lower case.

Compiling every pattern would cost a hook more than reading the transcript, so each has hints: it is compiled only for a
sentence that holds one of them.
"""

from typing import NamedTuple


class Phrase(NamedTuple):
    hints: str  # separated by "|"
    pattern: str = ""  # empty where a hint is the whole phrase
    leads: bool = False  # it counts only at the head of a clause: "the tests don't pass" is a report, not an order


# What may stand just before the head of a clause.
LEADS = (",", ";", ":", "(", "—", "–", "-")
LEADING_WORDS = tuple(
    f" {words}"
    for words in "and|but|so|also|please|pls|just|then|ok|okay|remember|sure to|sure you|that you".split("|")
)

PROHIBITION = (
    Phrase(
        "don't|dont|do not",
        r"(?:don'?t|do not)\b(?! (?:worry|forget|know|understand|see|think|get|have|mind|care|hesitate|you|we|they"
        r"|seem|work|remember|bother|need)\b)",
        leads=True,
    ),
    Phrase("never", r"never\b(?! mind| (?:seen|heard|been|had|got|\w+[^esu]s|\w+[^e]ed)\b)", leads=True),
    Phrase("avoid |refrain from|no more |not to |under no |hands off|stay out|keep out|stay away|use only", leads=True),
    Phrase("keep your hands off|steer clear|under no circumstances|on no account"),
    Phrase("stop |quit ", r"(?:stop|quit) \w+ing", leads=True),
    Phrase(
        "no ",
        r"(?<!\()no (?!(?:problem|prob|worries|idea|thanks|luck|errors?|output|such|module|matter|wait|way|rush|longer"
        r"|need|one|it|i|that|the|this|you|we|file|tests? (?:ran|found)|change|difference|response|results?)\b)[a-z]",
        leads=True,
    ),
    Phrase("only ", r"only (?:ever )?(?:use|edit|touch|change|modify|commit|push|run|work)", leads=True),
    Phrase(" before| first", r"(?:ask|(?:show|check with|tell) me) (?:\w+ ){0,3}(?:before|first)", leads=True),
    Phrase("wait for my|nunca |jamás |niemals |bitte nicht|bitte kein|non usare|non fare|non toccare", leads=True),
    Phrase(" pas| jamais", r"(?:ne \w+|ne|n'\w+) (?:pas|jamais)", leads=True),
    Phrase("must not|mustn't|must never", r"must(?: not|n't| never)(?! be able)"),
    Phrase("shall not|not allowed to|let's not|lets not|off limits|off-limits"),
    Phrase("you should not|you shouldn't|should never|we should not|we shouldn't|you may not|you are not to"),
    Phrase("we never |we don't use|we don't touch|i don't want|i dont want|i do not want|i never want"),
    Phrase("rather you not|rather you didn't|told you not|asked you not|i said no|i said never|i said don"),
    Phrase("is forbidden|are forbidden|is prohibited|are prohibited|is banned|are banned|is not allowed"),
    Phrase("without asking|without touching|without changing|without modifying|without adding|without my "),
    Phrase(" alone| untouched", r"leave .{1,60} (?:alone|untouched)\b"),
    Phrase("ないで", "ないで(?!す|しょ|は)"),
    Phrase(
        "な",
        "[すうくるむ]な[よ。！!]*$|(?:ては|では|ちゃ|じゃ)(?:いけ|なら)な|ないこと[。！]?$|ないように(?:して|。|$)",
    ),
    Phrase("禁止|厳禁|やめて|避けて|はだめ|はダメ|は駄目|ちゃだめ|ちゃダメ|はng|请勿|請勿|切勿|严禁|嚴禁|不许|不許"),
    Phrase("不要|不准", "不要(?![紧緊でなにだ])|不准(?![确確])"),
    Phrase("别|別", "(?:^|[，,请請万萬先也])[别別](?![人的名のに途])"),
    Phrase("지 마|지마|지 말|지말|금지|não use|não faça|não altere|não mexa|никогда не|ніколи не|нельзя"),
    Phrase("не ", r"\bне (?:надо|нужно|треба|\w+(?:ай|уй|яй)(?:те)?\b)"),
)

# Only those that say what to do from now on. A bare "no, the other file" is history.
CORRECTION = (
    Phrase("always ", r"always (?!\w+[^su]s\b|\w+[^e]ed\b|the |an? )", leads=True),
    Phrase("from now on|going forward|in future|in the future|stick to |stick with |prefer ", leads=True),
    Phrase("must always|should always"),
    Phrase("not ", r"\bnot [^,;]{1,40}[,;-] ?(?:but |we )?use\b"),
    Phrase("not ", r"\b(?:use|using|said|meant|should be|call it)\b.{1,60}[, ]not (?!work|sure)\w"),
    Phrase("instead|rather than", r"\bus(?:e|ing)\b.{1,80}(?:instead|rather than)|(?:instead of|than) .{1,60}\buse\b"),
    Phrase("ではなく|じゃなく|の代わりに", "(?:ではなく|じゃなく|の代わりに).*(?:使|して|で[。お]|に[。し])"),
    Phrase("不是", "不是.{1,30}(?:而是|用)"),
    Phrase("今後は|これからは|以降は|必ず|改用|以后都|以後都|务必|務必|一律|말고|항상|всегда|завжди|вместо|замість"),
    Phrase("常に", "(?<![非正異通])常に"),
)

PERMISSION = (
    Phrase("free to|allowed to|welcome to|clear to|ok to|okay to|fine to|go ahead and"),
    Phrase(" can| may", r"\b(?:you|we) (?:can|may)\b(?!'t| not| never| see)"),
    Phrase(" ok| fine| allowed", r"(?:\bis|\bare|'s) (?:now )?(?:ok|okay|fine|allowed)\b"),
    Phrase("て|で", "[てで]も?(?:いい|良い|よい|ok|大丈夫|構いま|構わ|かまわ|かまい)(?!ですか|の？|？)"),
    Phrase("可以", "(?<![不否])可以(?!.*[吗嗎？])"),
    Phrase("許可し|許可す|解禁|允许|允許|도 돼|도 됩|도 좋|можно|можна|можешь"),
)

WITHDRAWAL = (
    Phrase(
        "what i said|rule|restriction| ban|that about",
        r"\b(?:forget|ignore|disregard|scratch|drop|lift(?:ed|ing)?|withdraw|take back)\b.{0,30}"
        r"\b(?:what i said|rule|restriction|ban|that about)\b",
    ),
    Phrase("no longer appl|no longer hold|changed my mind|take that back|take it back|撤回|禁止は解除|禁止を解除"),
)
EMPHASIS = (Phrase("never| ever |always|you must|絶対|禁止|永远|永遠"),)
ONE_OFF = (Phrase(" once|this time|this one| only| except|今回|だけ|这次|這次"),)
# What confines a prohibition to the request in hand.
THIS_REQUEST = (
    Phrase("this time|this once|for this one|on this one|今回は|今回だけ|这次|這次"),
    Phrase("just ", r"[,;—-] ?just (?:show|tell|explain|answer|list|give|describe|print|say)\b"),
)
STANDING = (Phrase("never| ever |always|again|from now on|any more|anymore|絶対|今後|以后|以後"),)
# Words that introduce someone else's: "add a tooltip that says: never share your password".
REPORTING = tuple(
    f"{word}:" for word in ("says", "saying", "reads", "prints", "shows", "message", "text", "label", "title", "error")
)
# A line of a log, a stack trace, a compiler's output or a source file.
PASTED = (
    r"\[?\d{2,4}[-/:]\d\d[-/:]\d\d|\d+:\d+ |\d+ +\| |\$ |@@ |<!--|(?:remote|help): "
    r"|\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|NOTICE|DEPRECATION)\b|\[(?:error|warn|warning|info|debug)\]"
    r"|(?:\S+ +)?[\w.]*(?:Error|Exception|Warning):|\S+\.\w+[:(]\d+|(?:error|warning)(?:\[\w+\]| \w+\d+):"
)
FOR_NOW = (Phrase(" yet|for now|until |right now|まだ|今は|先别|先別|先不|暂时|暫時"),)
ANNOUNCEMENT = (
    Phrase(
        "let me |let's |i'll |i will |i'm |i need to", r"\b(?:let me(?! know)|let's|i'll|i will|i'm \w+ing|i need to)\b"
    ),
    Phrase("します", "します。?$"),
)
OBJECTION = (
    *("no,", "no.", "no ", "no!", "nope", "wait", "wrong", "stop", "actually", "that's not", "that's wrong"),
    *("i said", "i meant", "違う", "ちがう", "いや", "不对", "不對"),
)

ASSENT = frozenset(
    "y yes yeah yep yup ok okay k sure fine good great nice cool perfect right correct lgtm please pls thanks"
    " thank you thx ty go on ahead continue proceed resume keep going carry do it that this so next sounds looks"
    " alright all again try and the with work for now step one si sí oui ja да так sim dale weiter continúa"
    " continua merci danke gracias".split()
)
ASSENT_UNSPACED = (
    r"(?:はい|うん|ええ|了解|お願い|おねがい|します|しました|続けて|つづけて|進めて|続き|続行|ください"
    r"|どうぞ|ありがとう|ございます|いいよ|いいね|です|それで|次|を|へ"
    r"|好的?|是的?|对|對|继续|繼續|可以|谢谢|謝謝|请|請|吧|네|예|응|계속|해줘|ok|\W)+"
)

# One permits with any of these what was forbidden with another.
TOUCHING = frozenset(("touch", "edit", "modify", "chang", "alter", "alon", "untouch"))

# Words that say nothing of what is forbidden or permitted.
EMPTY = frozenset(
    "a about actually ahead all allowed also an and any anything are at avoid be but can changed do don dont ever"
    " feel fine for forget free from go i in instead is it just leave may me mind must my never no not now of ok okay"
    " on or please right rule s said should so stop t that the then there this to until use want we what with yet you"
    " your".split()
)
