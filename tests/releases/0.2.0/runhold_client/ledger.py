"""What a worker knows of its run's effects, so that it can tell a new call from a repeat."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from runhold_client.values import Json


@dataclass
class Line:
    """One effect, as the claim gave it and as this worker has changed it since."""

    name: str
    tool: str | None
    status: str
    args: Json
    # What the agent had asked for, if a person edited it.
    proposed_args: Json = None
    same_as: str | None = None
    known_to_model: bool = False

    def was_asked_with(self, args: Json) -> bool:
        is_original = self.proposed_args is not None and same(self.proposed_args, args)
        return is_original or same(self.args, args)


class Ledger:
    def __init__(self, effects: Iterable[Mapping[str, Json]]) -> None:
        self.lines = {
            effect["name"]: Line(
                effect["name"],
                effect.get("tool"),
                effect["status"],
                effect["args"],
                effect.get("proposed_args"),
                effect.get("same_as"),
                effect.get("known_to_model", False),
            )
            for effect in effects
        }
        # The calls that were made or replayed in this attempt.
        self.seen: set[str] = set()
        self.lock = threading.RLock()
        # Two calls that are one effect take turns, and the second gets the first's result.
        self.turns: dict[str, threading.Lock] = defaultdict(threading.Lock)


def same(first: Json, second: Json) -> bool:
    """The same JSON value: 50 is 50.0, and true is not 1."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)
