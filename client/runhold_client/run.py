import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import Any, Self

from runhold_client import effects, lazy
from runhold_client.attempt import Attempt
from runhold_client.errors import RunClosed, RunHeld
from runhold_client.keepalive import sigterm_raises
from runhold_client.values import Json


class RunBase:
    """What a run knows about itself."""

    def __init__(self, attempt: Attempt) -> None:
        document = attempt.document
        self._attempt, self._cleanup = attempt, ExitStack()
        self._entered_by: int | None = None
        self.id: str = document["id"]
        self.key: str | None = document["key"]
        self.goal: str = document["goal"]
        self.attempt: int = document["attempt"]
        self.review_url: str = document["review_url"]
        # On a resume: each approver's `username`, `name`, `comment` and `at`.
        self.approved_by: list[dict[str, str]] = document.get("approved_by", [])

    @property
    def state(self) -> Json:
        """The latest state that was saved, or else the run's input."""
        return self._attempt.document.get("state")

    @property
    def note(self) -> dict[str, Any]:
        return dict(self._attempt.document.get("note", {}))

    def _keep_alive(self) -> None:
        self._entered_by = os.getpid()
        self._cleanup.enter_context(sigterm_raises())
        self._attempt.heartbeat.start()

    def _leave(self, error: BaseException | None) -> None:
        # A child that was forked inside the block leaves it too, but the run is its parent's.
        if self._entered_by == os.getpid():
            self._attempt.leave(error)


def raise_hold_from_group(error: BaseException | None) -> None:
    """A task group wraps RunHeld, and `except RunHeld` would miss it. Other faults stay grouped."""
    if not isinstance(error, BaseExceptionGroup):
        return
    _, other_faults = error.split((RunHeld, RunClosed))
    if other_faults is None:
        first: BaseException = error
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from None


class Run(RunBase):
    """Use it in a `with` block. Leaving completes the run; an exception or SIGTERM stops it."""

    def __enter__(self) -> Self:
        self._keep_alive()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._cleanup:
            self._leave(error)
        raise_hold_from_group(error)

    def step(
        self, id: str, function: Callable[[], object], *, state: Json = None, note: Json = None
    ) -> Json:
        """Call `function` and save its result. On a resume, give that result with no call."""
        attempt = self._attempt
        work = attempt.use("step", id)
        if work.name in attempt.results:
            return attempt.results[work.name]
        with attempt.carrying(work):
            with attempt.running_step(work.name):
                lazy.refuse_lazy_function(function, f"The step {id!r}", can_await=False)
                result = function()
            return attempt.finish_step(work.name, result, state, note)

    def effect(
        self,
        name: str,
        function: Callable[[str], object],
        *,
        args: Json = None,
        summary: str | None = None,
        step: str | None = None,
    ) -> Json:
        """Do something that must not repeat. `function` gets the idempotency key to pass on.

        An exception leaves the outcome unknown, for a person to settle, unless it is DidNotHappen.
        """
        attempt = self._attempt
        work = effects.use(attempt, name, function, can_await=False)
        with attempt.carrying(work):
            answer = effects.begin(attempt, work.name, args, summary, step)
            if isinstance(answer, effects.Held):
                raise answer.stop.result()
            if isinstance(answer, effects.Done):
                return answer.result
            with effects.reporting_failure(attempt, work.name):
                result = function(answer.idempotency_key)
            return effects.report_done(attempt, work.name, result)

    def checkpoint(
        self,
        step: str | None = None,
        *,
        kind: str = "milestone",
        finished: bool | None = None,
        result: Json = None,
        state: Json = None,
        note: Json = None,
    ) -> None:
        """Save state or a note, between steps or within one."""
        fields = {"step": step, "kind": kind, "finished": finished, "result": result, "note": note}
        self._attempt.checkpoint(state=state, **fields)

    def stop(
        self,
        reason: str,
        detail: str | None = None,
        *,
        not_before: datetime | str | None = None,
        proposed: Sequence[Mapping[str, Json]] = (),
    ) -> None:
        """Hold the run once the effects under way have ended. Later work raises RunHeld."""
        self._attempt.stop(reason, detail, not_before, proposed)

    def complete(self, result: Json = None) -> None:
        """Needed only to give the run a result."""
        self._attempt.complete(result)
