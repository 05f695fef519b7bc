from collections.abc import Mapping
from typing import Any


class RunholdError(Exception):
    """`code` is the server's error code, or `unreachable`, or `misuse` for the caller's fault."""

    def __init__(self, message: str, code: str = "misuse", problem: Mapping[str, Any] = {}) -> None:
        super().__init__(message)
        self.code = code
        self.problem = dict(problem)

    @property
    def run_id(self) -> str | None:
        return self.problem.get("run_id")

    @property
    def review_url(self) -> str | None:
        return self.problem.get("review_url")


class RunHeld(RunholdError):
    """The run is not this worker's to go on with: it waits for a person, or another has it."""

    @property
    def reason(self) -> str:
        """Why it stopped, such as `idle_timeout`. Failing that, why it was refused."""
        return str(self.problem.get("reason") or self.code)


class RunClosed(RunholdError):
    """The run is completed or rejected, and its key cannot be used again."""

    @property
    def status(self) -> str:
        return str(self.problem["run_status"])


class DidNotHappen(Exception):
    """Raise this from an effect's function when it certainly had no effect.

    A declined card is that. A time-out is not.
    """

    # The effect that it was reported for.
    effect: str | None = None


class Denied(RunholdError):
    """A person denied this effect. It did not begin, and the run goes on."""
