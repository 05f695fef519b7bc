"""Finding runs by the words in their key, goal or current note."""

import re

from django.db.models import Exists, OuterRef, Q, QuerySet

from checkpoints.common.text import storable
from checkpoints.models import Checkpoint, Run

MOST_WORDS = 20


def matching(runs: QuerySet[Run], words: str) -> QuerySet[Run]:
    """The runs in which every word occurs, in any letter case."""
    notes = Checkpoint.objects.filter(run=OuterRef("id"), seq=OuterRef("note_seq"))
    for word in storable(words).split()[:MOST_WORDS]:
        word = word[:200]
        # SQLite's LIKE folds the case of ASCII letters only.
        lookup, value = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
        runs = runs.filter(
            Q(**{f"key__{lookup}": value})
            | Q(**{f"goal__{lookup}": value})
            | Exists(notes.filter(note_words__contains=word.casefold()))
        )
    return runs
