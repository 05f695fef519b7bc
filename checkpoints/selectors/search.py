"""Finding runs by their labels, and by words or parts of words from anywhere in them."""

import re
import unicodedata
from collections.abc import Iterable
from uuid import UUID

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from checkpoints.common.errors import Refusal
from checkpoints.common.text import quoted, storable
from checkpoints.models import Checkpoint, Label, Run, SearchEntry

MOST_WORDS = 20
# A word in more entries than this is quicker to find by reading the newest runs in turn.
COMMON = 2000
_ACCENT = re.compile("[\u0300-\u036f]")
# Letters whose stroke is no accent to Unicode.
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i"})


def folded(text: str) -> str:
    """Without letter case or accents, as both the index and a query are."""
    # In pieces, because sorting a long run of accents takes quadratic time.
    pieces = (text[start : start + 200] for start in range(0, len(text), 200))
    plain = (_ACCENT.sub("", unicodedata.normalize("NFKD", piece)) for piece in pieces)
    return storable("".join(plain)).casefold().translate(_STROKED)


def labelled(runs: QuerySet[Run], labels: Iterable[str]) -> QuerySet[Run]:
    for label in list(labels)[: MOST_WORDS + 1]:
        name, colon, value = storable(label).partition(":")
        if not colon:
            raise Refusal("invalid", f"`label` is {quoted(label)}. Give it as NAME:VALUE.")
        having = Label.objects.filter(text=f"{name.strip()}:{value.strip()}")
        runs = runs.filter(id__in=having.values("run"))
    return runs


def matching(runs: QuerySet[Run], words: str) -> QuerySet[Run]:
    """The runs in which every word occurs."""
    for word in storable(words).split()[:MOST_WORDS]:
        word = word[:200]
        unindexed = Q(needs_indexing=True) & _in_key_goal_or_note(word)
        ids = _rare(folded(word), unindexed)
        if ids is not None:
            runs = runs.filter(id__in=ids)
        else:
            entries = SearchEntry.objects.filter(run=OuterRef("id"), words__contains=folded(word))
            runs = runs.filter(Exists(entries) | unindexed)
    return runs


def _rare(word: str, unindexed: Q) -> list[UUID] | None:
    """The runs that hold the word, or None if it is common or too short for trigrams."""
    if len(word) < 3:
        return None
    entries = SearchEntry.objects.filter(words__contains=word)
    if connection.vendor == "sqlite":
        phrase = '"' + word.replace('"', '""') + '"'
        found = "SELECT rowid FROM checkpoints_search WHERE checkpoints_search MATCH %s LIMIT %s"
        entries = SearchEntry.objects.filter(id__in=RawSQL(found, [phrase, COMMON]))
    # In this order, so that a run which is indexed in between is in one list or the other.
    ids = list(Run.objects.filter(unindexed).order_by().values_list("id", flat=True)[:COMMON])
    ids += entries.values_list("run", flat=True)[:COMMON]
    return ids if len(ids) < COMMON else None


def _in_key_goal_or_note(word: str) -> Q:
    """For the runs that the index has yet to read."""
    notes = Checkpoint.objects.filter(run=OuterRef("id"), seq=OuterRef("note_seq"))
    # SQLite's LIKE folds the case of ASCII letters only.
    lookup, value = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
    in_note = Q(Exists(notes.filter(note_words__contains=word.casefold())))
    return Q(**{f"key__{lookup}": value}) | Q(**{f"goal__{lookup}": value}) | in_note
