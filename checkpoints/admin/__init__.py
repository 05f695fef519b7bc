"""The admin: where people read the register, and the only place where they can approve."""

from checkpoints.admin import agents, audit, runs

__all__ = ["agents", "audit", "runs"]
