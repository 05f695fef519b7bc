"""Characters that cannot be seen. They make no new key or effect name, and pass no gate."""

import re

# Unicode's Default_Ignorable_Code_Point property, as the body of a character class.
IGNORABLE = (
    "\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_IGNORABLE = re.compile(f"[{IGNORABLE}]")


def plain(name: str) -> str:
    """The name as a person sees it. Two names that agree here are one name."""
    return _IGNORABLE.sub("", name).strip()


def plain_if_different(name: str | None) -> str | None:
    """What is stored beside a name. Nearly every name is plain already, and stores nothing."""
    if name is None or plain(name) == name:
        return None
    return plain(name)
