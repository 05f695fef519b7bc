"""What passages show themselves to be, under a heading that names no field."""

import re

from checkpoints.notes.reader import headings, words
from checkpoints.notes.reader.draft import Place

# Only a passage's opening is read, which keeps the patterns cheap.
OPENING, LONGEST = 200, 400


def _any(listed: str) -> str:
    return "|".join(listed.replace("*", r"\w*").split())


# A date, a commit or a topic may come before the verb.
_TOPIC = r"(?:[^\n]{1,60}?(?::\**| [-—\u2013]|\]) )?[*_]{0,2}"
_DEED = re.compile(
    rf"{_TOPIC}(?:(?:we |i )?(?:{_any(words.DEEDS)}|set up) (?!(?:by|in|on|at|with|for|via|as)\b)"
    rf"|[a-z]{{2,20}}[^\Wbe]ed (?:the|an?|all|each|every) |{_any(words.FOREIGN_DEEDS)}"
    rf"|[^\n.]{{1,80}} (?:ha(?:s|ve) been|was|were) (?:{_any(words.DEEDS)})\b)",
    re.I,
)
_REPORT = re.compile(
    rf"\b(?:{_any(words.DEEDS)}|now|done|complete|pass(?:ed|es|ing))\b|{_any(words.FOREIGN_DEEDS)}",
    re.I,
)
_ORDER = re.compile(rf"[*_]{{0,2}}(?:{_any(words.ORDERS)}) (?![^\n:]{{0,15}}:|is\b|are\b)", re.I)
_RULE = re.compile(r"[*_]{0,2}(?:never|always|do not|don['\u2019]t|avoid|must) ", re.I)
_WARNING = re.compile(r"[>*_ ]{0,4}(?:⚠|(?:warning|important|caution|gotcha|note)[*_]{0,2}:)", re.I)
# Only the first outweighs an opening deed: "Fixed it so that it will not leak" is done.
_LIMITED = re.compile(
    r"\b(?:but|not yet|partly|partially|reverted|undone|todo|pending|untested|unverified)\b", re.I
)
_UNSURE = re.compile(
    r"\b(?:not|no|never|will|should|needs?|must|yet|still|next(?!\.js)|blocked|waiting|remain\w*"
    r"|failing|fails|planned|progress|não|не)\b|n['\u2019]t\b|[未待❌?]",
    re.I,
)
_PROMISE = re.compile(
    r"\b(?:expected|should (?:see|have|be)|will (?:see|have|be able)|follow these)\b"
    r"|['\u2019]ll\b",
    re.I,
)
_OUTCOME = re.compile(rf"\b(?:{_any(words.OUTCOMES)})\b|\bexit 0|[✅✓✔]|通过|通過|成功|통과", re.I)
_HOPE = re.compile(r"^\W*(?:run|check|confirm|verify|ensure)\b(?!:)|\b(?:should|must|expect)", re.I)
_SETTLING = re.compile(rf"(?:{_any(words.SETTLED)}) (?:since|this|today|earlier)\b", re.I)
_SETTING = re.compile(r"[^\n:]{1,25}:\** \S+(?: \S+){0,3}$")
_MANUAL = re.compile(rf"\b(?:{_any(words.MANUALS)})\b", re.I)
# A bare word with a dot, such as "Node.js" or a host's name, is no path.
_PATH = re.compile(
    r"[*\[]{0,3}(?:`?[\w.~-]{1,80}/[\w./\[\]()*-]{0,200}(?:\.[a-z]{1,6}|/)"
    r"|`[\w.-]{1,80}\.(?:md|py|[jt]sx?|json|ya?ml|toml|html|css|sh|sql|rs|go|txt)|[\w-]{1,80}\.md)"
    r"`?\*{0,2}(?:$|\]\(|[:,]| [-—\u2013(])"
)


def fields_of(items: list[str], place: Place, heading: str, intro: str) -> list[str | None]:
    """A list goes by what most of its items are, and by the words above it."""
    if place.is_checks:
        return ["facts" if are_outcomes(items) else None] * len(items)
    above = _above(heading, intro)
    lines = [item[:OPENING].partition("\n")[0] for item in items]

    def share(pattern: re.Pattern[str]) -> float:
        count = sum(pattern.match(line) is not None for line in lines)
        return count / len(lines) if count > 1 else 0

    deeds = 0 if headings.doubts(above) else share(_DEED)
    is_log = place.is_log and not is_promise(heading, intro)
    is_told = intro.endswith(":") and _DEED.match(intro[:OPENING]) and not headings.doubts(above)
    if deeds > 0.7 or is_told or (is_log and 5 * sum(map(is_report, lines)) >= len(lines)):
        return ["done" if _may_be_done(line) else None for line in lines]
    if deeds >= 0.5:
        return ["done" if is_report(line) else None for line in lines]
    field = None
    if share(_PATH) >= 0.75:
        field = "files"
    elif share(_RULE) >= 0.4:
        field = "facts"
    elif share(_ORDER) > 0.5 and not _MANUAL.search(above):
        field = "next"
    return [field] * len(items)


def are_outcomes(passages: list[str]) -> bool:
    """Whether passages about tests say how they went."""
    openings = (text[:LONGEST] for text in passages)
    count = sum(bool(_OUTCOME.search(text)) and not _HOPE.search(text) for text in openings)
    return count > 0 and 4 * count >= len(passages)


def field_of_prose(text: str, place: Place) -> str | None:
    if not place.is_unsorted:
        return "facts" if place.is_checks and are_outcomes([text]) else None
    if _WARNING.match(text) or _RULE.match(text):
        return "facts"
    return "done" if place.is_log and is_report(text) else None


def settles(intro: str) -> bool:
    """As in "Resolved since Monday:", among things still open."""
    return _SETTLING.match(intro) is not None


def is_promise(heading: str, intro: str) -> bool:
    """Ticks below "Expected:" or "We'll have:" mark what is hoped for."""
    return _PROMISE.search(_above(heading, intro)) is not None


def is_report(text: str) -> bool:
    return bool(_REPORT.search(text[:OPENING])) and _may_be_done(text[:OPENING])


def _above(heading: str, intro: str) -> str:
    return f"{heading[:80]} {intro[-79:]}"


def _may_be_done(line: str) -> bool:
    if _LIMITED.search(line) or _ORDER.match(line) or _RULE.match(line):
        return False
    is_setting = _SETTING.match(line) and not _REPORT.search(line)
    return bool(_DEED.match(line)) or not (is_setting or _UNSURE.search(line))
