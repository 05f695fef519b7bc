"""What a line says about itself: its label, its date, its box or tick, or that there is nothing."""

import re
from dataclasses import dataclass

from checkpoints.notes.reader import headings

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_OTHER_MONTH = (
    r"(?:ene|gen|f[eé]v|mär|abr|avr|mai|mag|mei|jui|giu|lug|ago|aoû|set|o[ukt]t|d[eéi][csz]"
    r"|янв|фев|мар|апр|мая|июн|июл|авг|сен|окт|ноя|дек)[^\W\d]{0,6}"
)
_TIME = r"(?:[T _-]|, | at )\d\d?[:-]?\d\d(?::\d\d(?:\.\d{1,9})?)?(?: ?[ap]m\b)?"
_ZONE = r"Z|[+-]\d\d:?\d\d| (?-i:UTC|GMT|[A-Z]{1,2}[SDE]T)\b"
DATE = re.compile(
    rf"(?<!\w)(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?(?:[-/]|\. ?)\d\d?(?:[-/]|\. ?)\d{{4}}"
    rf"|\d{{4}}年\d\d?月\d\d?日"
    rf"|{MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|\d{{4}}년 ?\d\d?월 ?\d\d?일"
    rf"|\d\d?\.? (?:de )?(?:{MONTH}|{_OTHER_MONTH}),? (?:de )?\d{{4}})"
    rf"(?:{_TIME}(?:{_ZONE})?)?",
    re.IGNORECASE,
)
BOX = re.compile(r"\[([ xX✓✔~/-]?)\](?:\s+|$)")
OPEN_BOX = re.compile(r"(?<![\w\]])\[\s\]|☐|^[\s>#]*+(?:[-*+]|\d+[.)])?\s*+\[\](?:\s|$)")
_BOLD_LABEL = re.compile(r"[^\w*`\[]{0,6}(\*\*|__)(.{1,100}?)\1 ?([:\uff1a]?)(.*)")
_PLAIN_LABEL = re.compile(r"([^:\uff1a`|]{1,80})(?::(?=\s|$)|\uff1a)(.*)")
# A ledger opens each line with its date and source, as in "2026-04-02 [USER] Goal: dig".
_STAMP = re.compile(r"(?:\d{4}-\d\d-\d\d[\w:+.-]{0,20} )?\[[A-Z]{3,12}\] ")
_TAG_LABEL = re.compile(r"<([a-z_-]{1,40})>(.*)</\1>")
_UNPUNCTUATED = re.compile(r"((?:last )?updated|as of|generated)(?: on| at)? (.*)", re.IGNORECASE)
_DASHED = re.compile(r"([^\W\d][\w ]{1,40}) [—\u2013] (.+)")
_NOTHING = re.compile(
    r"(?:currently )?(?:none|nothing|n/a|nil|not stated|nenhuma?|ningun[oa]|nada|aucune?|keine"
    r"|nessuno|yok|нет|无|無|暂无|なし|特になし|없음"
    r"|no (?:(?:active|known|current|open|major) )?(?:blockers?|issues|concerns))"
    r"(?: (?:currently|yet|now|right now|so far|at (?:this time|present|the moment)|for now"
    r"|identified|known|active|open|blocking|pending|outstanding))*",
    re.IGNORECASE,
)
TICKS = "✅✓✔☑"
_SYMBOLS = {"done": TICKS, "in_flight": "🚧🔄🟡🔨", "next": "⬜☐🔲⏳🔜", "blocked": "⛔🚫"}
_ORNAMENTS = "🔄🟡🔨🚫"
_BY_SYMBOL = {symbol: field for field, symbols in _SYMBOLS.items() for symbol in symbols}
_STATUS = re.compile(
    r"[\W_]*+(?:(?P<next>not (?:yet|done|built|complete|\w+ed)|to ?do|pending|planned"
    r"|queued|deferred|next)|(?P<in_flight>in[ _-](?:progress|flight|review)|wip"
    r"|partial(?:ly)?|started|ongoing|[1-9]\d? ?(?=%))|(?P<blocked>blocked|waiting)"
    r"|(?P<done>(?:verified |fully )?"
    r"(?:done|completed?|finished|shipped|merged|fixed|resolved|implemented|deployed)))\b",
    re.IGNORECASE,
)
_CLOSING_STATUS = re.compile(r"(?:[(\[:—\u2013→]| - )([^()\[\]:—\u2013→]{3,20})[)\]*]*$")
# As in "**Fence** — done. Posts are set."
_TOPIC_STATUS = re.compile(r"\*\*[^*]{1,80}\*\* [—\u2013-] ([A-Za-z ]{3,20})(?:[.,] | \()")
# As in "FIXED: the gate", "(Resolved in May)" and "**Gate — fixed** in May", but no "FIXED price".
_SETTLED = re.compile(
    r"[*_]{0,2}(?:FIXED|RESOLVED|SOLVED|\(Resolved|\(Fixed)\**(?::| [—(\[\d]| (?:in|on|by) )"
    r"|\*\*[^*]{1,80} [—\u2013] (?i:fixed|resolved|done)\.?\*\*"
)
_OPENING_TAG = re.compile(
    r"(?:#\d+ )?\*{0,2}[(\[]([^\W\d][\w -]{2,15})(?:, \w{0,12} ?\d[\d-]{0,9})?[)\]]\*{0,2} "
)
STATUS_NAME = re.compile(
    r"stat(?:us|e|ut|o)|estado|situa[cç]\w+|état|durum|trạng thái|статус|[状狀][态態]|상태", re.I
)
_INNER_STATUS = re.compile(r"[✅✓✔🚧🔄⏳](.+)|[\d):—\u2013] ([A-Z][A-Z &]{3,30})(?: \(.*\))?$")


@dataclass(frozen=True)
class Label:
    name: str
    value: str


def label_of(line: str) -> Label | None:
    """`Name: value`, in plain, bold or italic type. A line all in bold is a label too."""
    line = line.strip().lstrip("> ")
    if BOX.match(line) or line.startswith("☐"):
        return None
    if (stamp := _STAMP.match(line)) and (label := _label(line[stamp.end() :])) and label.value:
        return Label(label.name, f"{stamp[0]}{label.value}")
    return _label(line)


def _label(line: str) -> Label | None:
    if bold := _BOLD_LABEL.match(line):
        inside, value = bold[2], bold[4].strip()
        if bold[3] or inside.endswith((":", "\uff1a")):
            return Label(inside.rstrip(":\uff1a "), value)
        if not value:
            whole = _PLAIN_LABEL.match(inside)
            return Label(whole[1], whole[2].strip()) if whole else Label(inside, "")
        # As in "**Limits.** The shed is small."
        return Label(inside[:-1], value) if inside.endswith(".") else None
    if line[:1] in ("_", "*") and line.endswith(line[0]):
        line = line[1:-1]
    found = _TAG_LABEL.fullmatch(line) or _next_step(line) or _PLAIN_LABEL.match(line)
    if not found and (dated := _UNPUNCTUATED.match(line)) and DATE.match(dated[2]):
        found = dated
    return Label(found[1].strip(), found[2].strip()) if found else None


def _next_step(line: str) -> re.Match[str] | None:
    """As in "Next step — rake". Any other dash is only punctuation."""
    dashed = _DASHED.match(line)
    named = headings.meaning(dashed[1]) if dashed else None
    return dashed if named and named.role == "next" else None


def is_date(text: str) -> bool:
    """A date, with at most a time or a zone after it."""
    date = DATE.match(text)
    return bool(date and re.fullmatch(r"[\W\d]*+[A-Z]{0,4}\W*", text[date.end() :]))


def says_nothing(text: str) -> bool:
    return len(text) < 80 and bool(_NOTHING.fullmatch(text.strip(" .。!*_()[]-—✅")))


def opens_with_nothing(text: str) -> bool:
    """As in "None. The release can go ahead."."""
    return says_nothing(re.split(r"[.,;(—\u2013]| - ", text[:80], maxsplit=1)[0])


def mark_of(line: str) -> str | None:
    """The field that a box, a tick or a closing "(done)" puts a line in."""
    if box := BOX.match(line):
        return {"": "next", " ": "next", "~": "in_flight", "/": "in_flight", "-": "in_flight"}.get(
            box[1], "done"
        )
    if (tag := _OPENING_TAG.match(line)) and (field := _named_stage(tag[1])):
        return field
    # A step that is struck out and then called done.
    if line.startswith("~~") and (struck := _STATUS.match(line.rpartition("~~")[2])):
        return struck.lastgroup
    if (topic := _TOPIC_STATUS.match(line)) and (status := _STATUS.fullmatch(topic[1])):
        return status.lastgroup
    if _SETTLED.match(line):
        return "done"
    bare = line.strip("*_ \ufe0f")
    if field := _BY_SYMBOL.get(bare[:1]) or _BY_SYMBOL.get(bare[-1:]):
        return field
    tail = bare[-30:]
    closing = _CLOSING_STATUS.search(tail)
    words = closing[1] if closing else re.split("[✅✓✔🚧🔄⏳]", tail)[-1]
    found = _STATUS.fullmatch(words.strip("*_ ")) if words != tail else None
    return found.lastgroup if found else None


def heading_mark(text: str) -> str | None:
    """A heading may also have its status in the middle, or in capitals at its end."""
    if mark := mark_of(text):
        # An opening tick may be an ornament, as in "✅ Checks before launch".
        if text[:1] not in _BY_SYMBOL:
            return mark
        is_ornament = headings.doubts(text) if mark == "done" else text[0] in _ORNAMENTS
        if not is_ornament:
            return mark
    inner = _INNER_STATUS.search(text[: headings.LONGEST])
    found = inner and _STATUS.match(inner[1] or inner[2])
    mark = found.lastgroup if found else None
    return None if mark == "done" and headings.doubts(text) else mark


def status_of(cell: str) -> str | None:
    """The field that a table's status cell names."""
    found = _STATUS.match(cell)
    if found:
        return found.lastgroup
    return mark_of(cell) or _named_stage(cell)


def bare_status(cell: str) -> str | None:
    """The field of a cell that holds a status and nothing else."""
    found = _STATUS.fullmatch(cell.rstrip("*"))
    return found.lastgroup if found else _BY_SYMBOL.get(cell.rstrip("\ufe0f"))


def opening_status(text: str) -> str | None:
    """What "Status: done" on a section's first line says of the whole section."""
    label = label_of(text.partition("\n")[0][: headings.LONGEST])
    if not label or not STATUS_NAME.fullmatch(label.name):
        return None
    field = status_of(label.value)
    return None if field == "done" and headings.doubts(label.value) else field


def _named_stage(text: str) -> str | None:
    named = headings.meaning(text)
    return named.role if named and not named.aside and named.role in _SYMBOLS else None


def kind_of(text: str) -> str | None:
    name = re.sub(r"[\s_-]", "", text[:40].strip("*`\"'. ").lower())
    kinds = {kind.replace("_", ""): kind for kind in ("milestone", "periodic", "pre_risk", "quick")}
    return kinds.get(name)


def day_of(text: str) -> tuple[int, ...]:
    """The text's date in a form that sorts. Empty for 01/02/2026, which could be either day."""
    date = DATE.search(text)
    written = date[0].lower() if date else ""
    numbers = [int(number) for number in re.findall(r"\d+", written)]
    if month := re.search(MONTH, written):
        months = "jan feb mar apr may jun jul aug sep oct nov dec"
        return (numbers[1], months.index(month[0][:3]) // 4 + 1, numbers[0])
    return tuple(numbers) if numbers and numbers[0] > 31 else ()
