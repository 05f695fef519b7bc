"""What the drill saw for itself. The checks hold the server's account against this."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Write:
    """A write that the server acknowledged, named after the event that it must have left."""

    key: str
    attempt: int
    type: str
    value: str = ""


@dataclass(frozen=True)
class Hold:
    """An agent process was given a run."""

    key: str
    attempt: int
    agent: int
    at: float


@dataclass(frozen=True)
class Kill:
    agent: int
    keys: list[str]
    at: float


@dataclass(frozen=True)
class Approval:
    """The approver was about to press Approve on the stop of this attempt."""

    key: str
    attempt: int
    at: float


@dataclass
class Records:
    """Threads only ever append, so no lock is needed."""

    writes: list[Write] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    kills: list[Kill] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    faults: list[tuple[str, float]] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    payments: list[str] = field(default_factory=list)
    refused_claims: list[str] = field(default_factory=list)
    held_through_outage: list[str] = field(default_factory=list)
    blinded_by: list[str] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
