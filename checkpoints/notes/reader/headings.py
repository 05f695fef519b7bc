"""Which part of a note a heading or a label names."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product, takewhile
from typing import NamedTuple

from checkpoints.notes.reader import words as lists
from checkpoints.notes.reader.synonyms import SYNONYMS

# Anything longer is a sentence. The bound also keeps the patterns below cheap.
LONGEST = 160
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_MARKS = re.compile("[\u0300-\u036f'\u2019]")
# "Next.js" and "built-in" are one word each, and name no field.
_JOINT = re.compile(r"(?<=\bnext)[. ](?=js\b)|(?<=\bbuilt)[-\u2010\u2011](?=in\b)")
_NUMBERING = re.compile(r"^[\W_]*(?:\d{1,2}(?:\.\d{1,2})*[.)\ufe0f\s]|[A-Z][.)]\s|[IVX]+\.\s|.、)")
_BRACKETS = re.compile(r"[(\[\uff08]([^()\[\]\uff08\uff09]*)[)\]\uff09]")
# What the blank forms put in brackets, which says nothing about the work.
_FORM_HINT = re.compile(
    r"if any|in (priority )?order|incl\. success criteria|files/ids/commands|UNCONFIRMED if needed"
)


@dataclass(frozen=True)
class Meaning:
    role: str
    exact: bool
    # Words that the role does not account for, which must not be lost with the heading.
    aside: str
    # It opens with a phrase that names the field, and does not just hold one of its words.
    is_plain: bool = True


def _folded(text: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFKD", text.casefold()))


def wordings(entries: str) -> Iterator[str]:
    """Each wording in a row of the table, with its alternatives spelled out."""
    for entry in entries.split(","):
        yield from map(" ".join, product(*(word.split("/") for word in entry.split())))


_STEMS = re.findall(r"(\w+)\*", _folded(" ".join([*SYNONYMS.values(), lists.PROPOSALS])))
_STEM = re.compile("|".join(sorted(set(_STEMS), key=len, reverse=True)))


# One heading is split several times over.
@lru_cache(maxsize=64)
def _words(text: str) -> tuple[str, ...]:
    words = _WORD.findall(_JOINT.sub("", _folded(text)))
    return tuple(stem[0] if (stem := _STEM.match(word)) else word for word in words)


# "Not fully implemented" and "Once completed" hold a word for done, and are not done.
_STILL_TO_DO = frozenset(_words(lists.NEGATIONS + lists.PROPOSALS))
_CONDITIONS = frozenset(_words(lists.CONDITIONS))
_SETTLED = frozenset(_words(lists.SETTLED))
_REFERENCE = frozenset(_words(lists.REFERENCE))
_FILLERS = frozenset(_words(lists.FILLERS))
_GENERIC = frozenset(_words(lists.GENERIC))
_LINKS = frozenset(_words(lists.LINKS))
_TIMES = re.compile(rf"\b(?:{lists.TIMES})\b", re.IGNORECASE)
_GAP = " … "
# (words, may follow other words, may precede other words): role
_ROLES = {
    (_words(wording), wording.startswith("…"), wording.endswith("…")): role
    for role, entries in SYNONYMS.items()
    for wording in wordings(entries)
    if _GAP not in wording
}
# (opening words, closing words): role
_FRAMES = {
    tuple(map(_words, wording.split(_GAP))): role
    for role, entries in SYNONYMS.items()
    for wording in wordings(entries)
    if _GAP in wording
}
_EXACT = {words: role for (words, _, _), role in _ROLES.items()}
_OPENINGS = frozenset(words[:end] for words in _EXACT for end in range(1, len(words) + 1))
_DONE = ("done", "changes")
_NOUNS = ("decisions", "facts", "files", "lessons", "other", "checks")
_UNFINISHED = ("in_flight", "next", "blocked", "problems", "dead_ends")
# "Summary of blockers" and "Decision notes" go by their other word.
_VAGUE = ("now", "state", "context", "mixed", "plan", "log", "changes", "problems", "checks")
# What may be said of a topic, as in "Fence (decided)" and "Fence: what we did".
_OF_A_TOPIC = (*_UNFINISHED, *_DONE, "now", "decisions", "facts", "files", "lessons", "rollback")
_AND = re.compile(r"[&/+,]|\b(?:and|vs|versus|y|e|et|und|и)\b", re.IGNORECASE)
_BUT = re.compile(r"\b(?:but|pero|mas|mais|aber|но)\b", re.IGNORECASE)
_PAUSE = re.compile(r"[,;:&/—\u2013\uff0c\uff1a\uff1b、]| - | and | but ", re.IGNORECASE)


class _Fit(NamedTuple):
    """A wording found in a heading. The best sorts last."""

    leads: bool
    length: int
    is_definite: bool
    earliness: int
    role: str


def meaning(name: str, *, loosely: bool = False) -> Meaning | None:
    """Case, accents, emoji, numbering and brackets do not count."""
    if len(name) > LONGEST:
        return None
    bare = _NUMBERING.sub("", _BRACKETS.sub(" ", name))
    asides = [text for text in _BRACKETS.findall(name) if not _FORM_HINT.fullmatch(text)]
    exact = _exact(bare)
    fits = _fits_of(bare) if loosely and not exact else []
    role = exact or _best(fits, bare)
    if loosely and not exact and not any(fit.length for fit in fits):
        role = _said_of_a_topic(name, bare) or _framed(bare) or role
    if not role:
        return None
    # "Changes (planned)" are not made and "Bugs (fixed)" are, but "Done (not deployed)" is done.
    tags = [words[0] for words in map(_words, asides) if len(words) == 1]
    qualifiers = [*tags, *_words(bare if exact or role == "log" else "")]
    if role in (*_DONE, "log") and _STILL_TO_DO.intersection(qualifiers):
        role = "next"
    elif role in _UNFINISHED and role != "dead_ends" and _SETTLED.intersection(tags):
        role = "done"
    if exact:
        return Meaning(role, True, ", ".join(filter(str.strip, asides)))
    is_plain = any(fit.role == role and fit.length > 1 and not fit.earliness for fit in fits)
    return Meaning(role, False, name, is_plain)


def doubts(name: str) -> bool:
    """Whether a heading denies, proposes or sets a condition on what is below it."""
    words = _words(name[:LONGEST])
    # "How it was fixed" reports a fix, where "How it is fixed" describes a method.
    if words[:1] == ("how",) and {"was", "were", "we"}.intersection(words):
        words = words[1:]
    return words[:1] == ("to",) or not (_STILL_TO_DO | _CONDITIONS).isdisjoint(words)


def is_reference(name: str) -> bool:
    return not _REFERENCE.isdisjoint(_words(name[:LONGEST]))


def is_of_this_sitting(name: str) -> bool:
    return _TIMES.search(name[:LONGEST]) is not None


def length(name: str) -> int:
    """In words, not counting those in brackets."""
    return len(_BRACKETS.sub(" ", name[:LONGEST]).split())


def _plain(text: str) -> tuple[str, ...]:
    return tuple(word for word in _words(_TIMES.sub(" ", text)) if word not in _FILLERS)


def _exact(text: str) -> str | None:
    if role := _EXACT.get(_words(text)):
        return role
    plain = _plain(text)
    return _EXACT.get(plain) or _EXACT.get(tuple(w for w in plain if w not in _GENERIC))


def _fits_of(text: str) -> list[_Fit]:
    clause = _PAUSE.split(text)[0]
    return _fits(_words(text), len(_words(clause))) + _fits(_plain(text), len(_plain(clause)))


def _best(fits: list[_Fit], text: str) -> str | None:
    """The role of a heading that has other words around a wording."""
    if not fits:
        return None
    best = max(fits)
    if not best.length:
        return None if is_reference(text) else best.role
    clause = _PAUSE.split(text)[0] if best.leads else text
    if best.role not in _DONE:
        # "Goal accomplished" and "Blockers resolved" go by their last word.
        plain = _plain(text)
        is_over = len(plain) == 2 and plain[1] in _SETTLED and not doubts(text)
        return "done" if is_over and best.role in ("goal", "next", "blocked") else best.role
    if _STILL_TO_DO.intersection(_words(clause)):
        return "next"
    if _BUT.search(text):
        return "in_flight"
    # "Fixed constraints" are constraints, and "Done and remaining" is not all done.
    if nouns := [fit for fit in fits if fit[:2] == best[:2] and fit.role in _NOUNS]:
        return max(nouns).role
    if _AND.search(text) and any(fit.role in _UNFINISHED and fit.is_definite for fit in fits):
        return "mixed"
    return None if doubts(clause) else best.role


def _fits(words: tuple[str, ...], pause: int) -> list[_Fit]:
    """The wordings among these words. A link word or a pause ends a phrase, and the first leads."""
    stops = {pause, len(words), *(at for at in range(1, len(words)) if words[at] in _LINKS)}
    fits = []
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            if (part := words[start:end]) not in _OPENINGS:
                break
            role = _ROLES.get((part, True, True))
            if not start:
                role = _ROLES.get((part, False, True), role)
            if end in stops:
                role = _ROLES.get((part, True, False), role)
            # One bare word may be a verb, as in "Working with clay" and "Open in a browser".
            is_name = end > 1 or end == pause or part[0].endswith(("s", "ed"))
            if not start and end in stops and is_name:
                role = _EXACT.get(part)
            if role and role not in ("written_at", "kind"):
                # "Current" and "Important" decide only where nothing else does.
                size = 0 if part[0] in _FILLERS and len(part) == 1 else len(part)
                is_definite = role not in _VAGUE
                leads = start < min(stops) and size >= (1 if is_definite else 2)
                fits.append(_Fit(leads, size, is_definite, -start, role))
    return fits


def _framed(text: str) -> str | None:
    words = _words(_PAUSE.split(text)[0])
    return _FRAMES.get((words[:1], words[-1:])) if len(words) > 2 else None


def _said_of_a_topic(name: str, bare: str) -> str | None:
    """A field's name in brackets or after a pause. An unknown language often has English there."""
    asides = [_PAUSE.split(aside)[0] for aside in _BRACKETS.findall(name)]
    for text in (*asides, *_PAUSE.split(bare)[1:]):
        words = (word for word in text.split() if not word[0].isdigit())
        role = _exact(" ".join(takewhile(lambda word: word not in _LINKS, words))) or _exact(text)
        if not role and (fits := [f for f in _fits_of(text) if f.length > 1 and not f.earliness]):
            role = max(fits).role
        if role in _DONE and doubts(name):
            return None
        if role in _OF_A_TOPIC or (role in ("goal", "context", "access") and not name.isascii()):
            return role
    return None
