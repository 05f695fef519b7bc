"""Which part of a note a heading or a label names."""

import re
import unicodedata
from dataclasses import dataclass

from checkpoints.notes.synonyms import CONDITIONS, FILLERS, NEGATIONS, PROPOSALS, SYNONYMS

# Anything longer is a sentence. The bound also keeps the patterns below cheap.
LONGEST = 160
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_MARKS = re.compile("[\u0300-\u036f'\u2019]")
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


def _folded(text: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFKD", text.casefold()))


_STEMS = re.findall(r"(\w+)\*", _folded(" ".join([*SYNONYMS.values(), PROPOSALS])))
_STEM = re.compile("|".join(sorted(set(_STEMS), key=len, reverse=True)))


def _words(text: str) -> tuple[str, ...]:
    words = _WORD.findall(_folded(text))
    return tuple(stem[0] if (stem := _STEM.match(word)) else word for word in words)


# "Not fully implemented" and "Once completed" hold a word for done, and are not done.
_STILL_TO_DO = frozenset(_words(NEGATIONS + PROPOSALS))
_CONDITIONS = frozenset(_words(CONDITIONS))
_FILLERS = frozenset(_words(FILLERS))
# (words, may follow other words, may precede other words): role
_ROLES = {
    (_words(wording), wording.startswith("…"), wording.endswith("…")): role
    for role, wordings in SYNONYMS.items()
    for wording in map(str.strip, wordings.split(","))
}
_EXACT = {words: role for (words, _, _), role in _ROLES.items()}
_MOST_WORDS = max(map(len, _EXACT))
_NOUNS = ("decisions", "facts", "files", "lessons", "other")
_UNFINISHED = ("in_flight", "next", "blocked")
_AND = re.compile(r"[&/+,]|\b(?:and|vs|versus|y|e|et|und|и)\b", re.IGNORECASE)


def meaning(name: str, *, loosely: bool = False) -> Meaning | None:
    """Case, accents, emoji, numbering and brackets do not count."""
    if len(name) > LONGEST:
        return None
    words = _words(_NUMBERING.sub("", _BRACKETS.sub(" ", name)))
    plain = tuple(word for word in words if word not in _FILLERS)
    if role := _EXACT.get(words) or _EXACT.get(plain):
        asides = [text for text in _BRACKETS.findall(name) if not _FORM_HINT.fullmatch(text)]
        # "Changes (planned)" are not made, but "Done (not deployed)" is done.
        bracketed = [aside[0] for aside in map(_words, asides) if len(aside) == 1]
        if role == "done" and _STILL_TO_DO.intersection([*words, *bracketed]):
            role = "next"
        return Meaning(role, True, ", ".join(filter(str.strip, asides)))
    role = (_qualified(words, plain, name) or _in_brackets(name)) if loosely else None
    return Meaning(role, False, name) if role else None


def doubts(name: str) -> bool:
    """Whether a heading denies, proposes or sets a condition on what is below it."""
    words = set(_words(name[:LONGEST]))
    return bool(words & _STILL_TO_DO or words & _CONDITIONS)


def _qualified(words: tuple[str, ...], plain: tuple[str, ...], name: str) -> str | None:
    """The role of a heading that has other words around a wording."""
    fits = _fits(words) + _fits(plain)
    if not fits:
        return None
    length, _, role = max(fits)
    if role != "done":
        return role
    if _STILL_TO_DO.intersection(words):
        return "next"
    # "Fixed constraints" are constraints, and "Done and remaining" is not all done.
    if nouns := [fit for fit in fits if fit[0] == length and fit[-1] in _NOUNS]:
        return max(nouns)[-1]
    if _AND.search(name) and any(fit[-1] in _UNFINISHED for fit in fits):
        return "mixed"
    return None if _CONDITIONS.intersection(words) else role


def _in_brackets(name: str) -> str | None:
    """A heading in an unknown language often has the English beside it."""
    if name.isascii():
        return None
    roles = (_EXACT.get(_words(text)) for text in _BRACKETS.findall(name))
    return next((role for role in roles if role and role != "written_at"), None)


def _fits(words: tuple[str, ...]) -> list[tuple[int, int, str]]:
    """The wordings found among these words. The longest, then the earliest, sorts last."""
    fits = []
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1):
            part, before, after = words[start:end], start > 0, end < len(words)
            if role := _ROLES.get((part, before, after)) or _ROLES.get((part, True, True)):
                fits.append((len(part), -start, role))
    return fits
