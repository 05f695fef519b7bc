import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import Any, Self

from runhold_client import calls, effects, lazy
from runhold_client.attempt import Attempt
from runhold_client.calls import Tool
from runhold_client.errors import RunClosed, RunHeld
from runhold_client.keepalive import sigterm_raises
from runhold_client.values import Json


class RunBase:
    """What a run knows about itself."""

    def __init__(self, attempt: Attempt, *, background_saves: bool = False) -> None:
        attempt.saves_in_background = background_saves
        document = attempt.document
        self._attempt, self._cleanup = attempt, ExitStack()
        self._entered_by: int | None = None
        self.id: str = document["id"]
        self.key: str | None = document["key"]
        self.goal: str = document["goal"]
        self.attempt: int = document["attempt"]
        self.review_url: str = document["review_url"]
        self.labels: dict[str, str] = document.get("labels", {})
        # By id, the answer to every question that the run has asked.
        self.answers = attempt.answers
        # On a resume: each approver's `username`, `name`, `comment` and `at`.
        self.approved_by: list[dict[str, str]] = document.get("approved_by", [])

    @property
    def state(self) -> Json:
        """The latest state that was saved, or else the run's input."""
        return self._attempt.document.get("state")

    @property
    def note(self) -> dict[str, Any]:
        self._attempt.saver.flush()
        return dict(self._attempt.document.get("note", {}))

    def mark_seen(self, tool: str, args: Mapping[str, Json]) -> None:
        """Say that the conversation, as you restored it, holds this call and how it ended."""
        calls.mark_seen(self._attempt, tool, args)

    def _keep_alive(self) -> None:
        self._entered_by = os.getpid()
        self._cleanup.enter_context(sigterm_raises())
        self._attempt.heartbeat.start()

    def _leave(self, error: BaseException | None) -> None:
        # A child that was forked inside the block leaves it too, but the run is its parent's.
        if self._entered_by == os.getpid():
            self._attempt.leave(error)


def taking_args(
    function: Callable[..., object], editable: Sequence[str] | None
) -> effects.Function:
    if editable is None:
        return lambda args, key: function(key)
    return function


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
        function: Callable[..., object],
        *,
        args: Json = None,
        summary: str | None = None,
        step: str | None = None,
        editable: Sequence[str] | None = None,
    ) -> Json:
        """Do something that must not repeat. `function` gets the idempotency key to pass on.

        With `editable`, it gets the arguments as they were approved, and then the key.
        An exception leaves the outcome unknown, for a person to settle, unless it is DidNotHappen.
        """
        work = effects.use(self._attempt, name, function, can_await=False)
        request = effects.Request(work.name, args, summary, step, editable=editable)
        answer = effects.perform(self._attempt, work, request, taking_args(function, editable))
        if isinstance(answer, effects.Held):
            raise answer.stop.result()
        return answer.result

    def call(
        self,
        tool: str,
        args: Mapping[str, Json],
        function: effects.Function,
        *,
        identity: Sequence[str] = (),
        approve: bool | Callable[[Json], bool] = False,
        editable: Sequence[str] = (),
    ) -> Json:
        """Make a call that a model chose. `function` gets the arguments and the idempotency key.

        `identity` names the arguments that say which action this is. Without it, a call that may
        repeat one whose outcome the model never saw is put before a person.
        """
        lazy.refuse_lazy_function(function, f"The tool {tool!r}", can_await=False)
        call = calls.Call(self._attempt, tool, args, Tool(identity, approve, editable))
        return (call.make(function)).value()

    def ask(
        self, id: str, text: str, *, kind: str | None = None, options: Sequence[str] = ()
    ) -> Json:
        """Hold the run for a person's answer. On the resume, give that answer."""
        if id.strip() in self.answers:
            return self.answers[id.strip()]
        stop = self._attempt.ask(id, text, kind, options)
        raise stop.result()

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
        questions: Sequence[Mapping[str, Json]] = (),
    ) -> None:
        """Hold the run once the effects under way have ended. Later work raises RunHeld."""
        self._attempt.stop(reason, detail, not_before, proposed, questions)

    def complete(self, result: Json = None) -> None:
        """Needed only to give the run a result."""
        self._attempt.complete(result)
