from checkpoints.models.agents import Agent, Token
from checkpoints.models.base import find_by
from checkpoints.models.effects import Effect
from checkpoints.models.history import Decision, Event, EventType, Installation, Tombstone
from checkpoints.models.operations import HookMessage, IdempotencyRecord, Pulse
from checkpoints.models.runs import Checkpoint, Payload, Reason, Run, Status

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
    "Payload",
    "Pulse",
    "Reason",
    "Run",
    "Status",
    "Token",
    "Tombstone",
    "find_by",
]
