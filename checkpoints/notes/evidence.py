"""What a list shows itself to be, under a heading that names no field."""

import re

from checkpoints.notes import headings
from checkpoints.notes.synonyms import DEEDS

_DEED = re.compile(rf"[*_]{{0,2}}(?:{'|'.join(DEEDS.split())}) (?!by\b|in\b|on\b|at\b)", re.I)
_LIMITED = re.compile(r"\b(?:not|never|partly|partially|reverted|undone|todo|pending)\b", re.I)
# A bare word with a dot, such as "Node.js" or a host's name, is no path.
_PATH = re.compile(
    r"[*\[]{0,3}(?:`?[\w.~-]{1,80}/[\w./\[\]()*-]{0,200}(?:\.[a-z]{1,6}|/)"
    r"|`[\w.-]{1,80}\.(?:md|py|[jt]sx?|json|ya?ml|toml|html|css|sh|sql|rs|go|txt)|[\w-]{1,80}\.md)"
    r"`?\*{0,2}(?:$|\]\(|:| [-—\u2013(])"
)


def field_of(items: list[str], above: str) -> str | None:
    """Paths are files, and deeds are done unless the words `above` cast doubt on them."""
    if len(items) < 2:
        return None
    if all(_PATH.match(item.partition("\n")[0]) for item in items):
        return "files"
    is_report = sum(map(is_deed, items)) >= max(2, len(items) / 2)
    return "done" if is_report and not headings.doubts(above) else None


def is_deed(item: str) -> bool:
    return bool(_DEED.match(item)) and not _LIMITED.search(item)
