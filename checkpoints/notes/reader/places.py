"""Where a heading or a label sends its text, given the section that it stands in."""

from checkpoints.notes.reader import headings
from checkpoints.notes.reader.draft import FIELDS, LISTS, Place
from checkpoints.notes.reader.headings import Meaning

# These name no one field, and leave the sorting to what is below them.
MIXED = ("mixed", "log")
# Under Done, "Pricing rules" and "Sync status" name a piece of the work.
TOPICS = ("now", "state", "goal", "facts", "context", "access", "agents")
# In "Step 2: Login tests" these name what the step is about.
OF_A_STEP = (*TOPICS, *MIXED, "checks", "other", "decisions", "files")
# These name a field only where the section above them does not. Under Next, "Bug fixes" are still
# to do, and under Done, "Login issues" are solved.
_UNLESS_TOLD = {"changes": "done", "plan": "next", "problems": "blocked"}
_FIELD = {"state": "now", "context": "facts", "last": "done", **_UNLESS_TOLD}
_ALWAYS_PARTS = (*MIXED, *_UNLESS_TOLD, "checks", "written_at", "kind")
_SORTED_BY_MARK = (None, "now", "done", "in_flight", "next")
# A test still to be run is no next step. A handoff's `Other:` has no role, and stays whole.
_UNSEALED = {"checks": ("done", "facts"), "other": ("done", "next")}
# Bare words that only divide up a field.
_PARTS = {
    "now": ("task",),
    "done": ("docs", "documents"),
    "next": ("docs", "documents"),
    "blocked": ("open", "active", "pending", "ongoing", "remaining", "outstanding"),
}


def field_of(role: str) -> str:
    return _FIELD.get(role, role)


def named(role: str, name: str, parent: Place) -> Place:
    field = field_of(role)
    return Place(
        parent.heading if parent.outdated else name,
        field if field in FIELDS or field == "kind" else None,
        loose=role in (*MIXED, "state", "context", "now", "last"),
        sealed=role in ("other", "checks"),
        outdated=parent.outdated,
        role=role,
    )


def is_firm(place: Place) -> bool:
    """Whether a place's heading plainly names a list."""
    return place.field in LISTS and not place.loose


def is_part(meaning: Meaning, name: str, parent: Place) -> bool:
    """Whether a name is only a part of its section, though it could head a field elsewhere."""
    role, field = meaning.role, parent.field
    if name.strip("*: ").lower() in _PARTS.get(field or "", ()):
        return True
    if field == "facts" and role in ("written_at", "kind"):
        return True
    if not is_firm(parent):
        return False
    if role == "changes" and headings.is_of_this_sitting(name):
        return False
    if role in _ALWAYS_PARTS or (role in TOPICS and not meaning.is_plain):
        return True
    if field == "lessons":
        return role == "done"
    if field == "files":
        return role == "done" and (len(name.split()) < 3 or not meaning.is_plain)
    if field in ("done", "next") and role in ("agents", "access"):
        return True
    return field == "dead_ends" and role == "done" and not meaning.exact


def marked(place: Place, mark: str | None) -> Place:
    """Where a box, a tick or a status sends a passage from this place."""
    if not mark or mark == place.field:
        return place
    if place.sealed:
        return place.to(mark) if mark in _UNSEALED.get(place.role, ()) else place
    # An hourglass among things in flight means waiting, and not "not begun".
    if (place.field, mark) == ("in_flight", "next"):
        return place
    is_resolved = (place.field, mark) == ("blocked", "done")
    return place.to(mark) if place.loose or is_resolved or place.field in _SORTED_BY_MARK else place
