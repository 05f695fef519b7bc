"""How an event joins a chain. Stored history depends on these formulas."""

from datetime import datetime

from checkpoints.common import exact_json, keys
from checkpoints.models import Event, Installation, Run


def append(
    owner: Run | Installation, type: str, at: datetime, actor: str, data: dict[str, object]
) -> Event:
    """Move the owner's head past a new event. The caller holds its lock, and saves both."""
    secret = keys.current()
    event = Event(
        run_id=owner.id if isinstance(owner, Run) else None,
        seq=owner.history_length + 1,
        type=type,
        at=at,
        actor=actor,
        data=exact_json.dumps(data),
        key_id=keys.key_id(secret),
    )
    event.mac = mac(secret, owner.history_head, event)
    owner.history_length = event.seq
    owner.history_head = head_after(secret, event)
    return event


def mac(secret: str, previous_head: str, event: Event) -> str:
    content = (event.run_id, event.seq, event.type, event.at, event.actor, event.data)
    return keys.sign(secret, "history", previous_head, *content)


def head_after(secret: str, event: Event) -> str:
    # Not the event's own MAC: whoever cuts the newest events off could copy that from the table.
    return keys.sign(secret, "history head", event.mac)
