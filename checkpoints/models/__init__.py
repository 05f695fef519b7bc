from checkpoints.models.agents import Agent, Rule, Token
from checkpoints.models.base import find_by
from checkpoints.models.chunks import StateChunk
from checkpoints.models.effects import Effect
from checkpoints.models.history import Decision, Event, EventType, Installation, Tombstone
from checkpoints.models.operations import HookMessage, IdempotencyRecord, Pulse, SearchEntry
from checkpoints.models.runs import Checkpoint, Label, Payload, Reason, Run, Status

__all__ = [
    "Agent",
    "Checkpoint",
    "Decision",
    "Effect",
    "Event",
    "EventType",
    "HookMessage",
    "IdempotencyRecord",
    "Installation",
    "Label",
    "Payload",
    "Pulse",
    "Reason",
    "Rule",
    "Run",
    "SearchEntry",
    "StateChunk",
    "Status",
    "Token",
    "Tombstone",
    "find_by",
]
