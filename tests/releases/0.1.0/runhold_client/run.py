import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import Any, Self

from runhold_client.attempt import Attempt, Json
from runhold_client.errors import DidNotHappen, RunholdError
from runhold_client.keepalive import sigterm_raises


class RunBase:
    """What a run knows about itself."""

    def __init__(self, attempt: Attempt) -> None:
        document = attempt.document
        self._attempt, self._cleanup = attempt, ExitStack()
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
        self._cleanup.enter_context(sigterm_raises())
        self._attempt.heartbeat.start()


class Run(RunBase):
    """Use it in a `with` block. Leaving completes the run; an exception or SIGTERM stops it."""

    def __enter__(self) -> Self:
        self._keep_alive()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._cleanup:
            self._attempt.leave(error)

    def step(
        self, id: str, function: Callable[[], object], *, state: Json = None, note: Json = None
    ) -> Json:
        """Call `function` and save its result. On a resume, give that result with no call."""
        id = self._attempt.use("step", id)
        if id in self._attempt.results:
            return self._attempt.results[id]
        try:
            result = function()
        except BaseException:
            self._attempt.release("step", id)
            raise
        if inspect.iscoroutine(result):
            result.close()
            raise _needs_async(id)
        return self._attempt.finish_step(id, result, state, note)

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
        name = self._attempt.use("effect", name)
        cleared = self._attempt.begin(name, args, summary, step)
        if not cleared["proceed"]:
            return cleared["result"]
        try:
            result = function(cleared["idempotency_key"])
        except DidNotHappen as error:
            self._attempt.report_failed(name, error)
            raise
        if inspect.isawaitable(result):
            # Not done, and not known to be undone: it may be a task that is running.
            raise _needs_async(name)
        return self._attempt.report_done(name, result)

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
        """Hold the run for a person. Any later step or effect raises RunHeld."""
        self._attempt.stop(reason, detail, not_before, proposed)

    def complete(self, result: Json = None) -> None:
        """Needed only to give the run a result."""
        self._attempt.complete(result)


def _needs_async(name: str) -> RunholdError:
    return RunholdError(f"The function of {name!r} is async. Use AsyncRunhold, and await it.")
