"""Which part of a note a heading or a label names."""

import re
import unicodedata
from dataclasses import dataclass

from checkpoints.notes.synonyms import CONDITIONS, FILLERS, NEGATIONS, SYNONYMS

# Anything longer is a sentence. The bound also keeps the patterns below cheap.
LONGEST = 160
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_MARKS = re.compile("[\u0300-\u036f'\u2019]")
_NUMBERING = re.compile(r"^[\W_]*(?:\d{1,2}(?:\.\d{1,2})*[.)\ufe0f\s]|[A-Z][.)]\s|[IVX]+\.\s|.、)")
_BRACKETS = re.compile(r"[(\[\uff08]([^()\[\]\uff08\uff09]*)[)\]\uff09]")
# What the blank forms put in brackets, which says nothing about the work.
_FORM_HINT = re.compile(r"if any|in (priority )?order|incl\. success criteria|files/ids/commands")


@dataclass(frozen=True)
class Meaning:
    role: str
    exact: bool
    # Words that the role does not account for, which must not be lost with the heading.
    aside: str


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_MARKS.sub("", unicodedata.normalize("NFKD", text.casefold()))))


# "Not fully implemented" and "Once completed" hold a word for done, and are not done.
_NEGATIONS = frozenset(_words(NEGATIONS))
_CONDITIONS = frozenset(_words(CONDITIONS))
_FILLERS = frozenset(FILLERS.split())
# (words, may follow other words, may precede other words): role
_ROLES = {
    (_words(wording), wording.startswith("…"), wording.endswith("…")): role
    for role, wordings in SYNONYMS.items()
    for wording in map(str.strip, wordings.split(","))
}
_EXACT = {words: role for (words, _, _), role in _ROLES.items()}
_MOST_WORDS = max(map(len, _EXACT))


def meaning(name: str, *, loosely: bool = False) -> Meaning | None:
    """Case, accents, emoji, numbering and brackets do not count."""
    if len(name) > LONGEST:
        return None
    words = _words(_NUMBERING.sub("", _BRACKETS.sub(" ", name)))
    plain = tuple(word for word in words if word not in _FILLERS)
    if role := _EXACT.get(words) or _EXACT.get(plain):
        asides = [text for text in _BRACKETS.findall(name) if not _FORM_HINT.fullmatch(text)]
        return Meaning(role, True, ", ".join(filter(str.strip, asides)))
    if loosely and (fits := _fits(words) + _fits(plain)):
        role = max(fits)[-1]
        if role == "done" and _NEGATIONS.intersection(words):
            role = "next"
        if role != "done" or not _CONDITIONS.intersection(words):
            return Meaning(role, False, name)
    return None


def _fits(words: tuple[str, ...]) -> list[tuple[int, int, str]]:
    """The wordings found among these words. The longest, then the earliest, sorts last."""
    fits = []
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1):
            part, before, after = words[start:end], start > 0, end < len(words)
            if role := _ROLES.get((part, before, after)) or _ROLES.get((part, True, True)):
                fits.append((len(part), -start, role))
    return fits
