"""An effect's life: ask whether it may begin, call its function, and report how it ended."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from runhold_client import lazy
from runhold_client.attempt import LONGEST_DETAIL, Attempt
from runhold_client.errors import Denied, DidNotHappen, RunHeld, RunholdError
from runhold_client.under_way import Work
from runhold_client.values import Json, as_saved

# The server would not take the report as it was, but may take it without its result.
_RESULT_REFUSED = ("misuse", "malformed", "invalid", "too_large")


# An effect's function, given its arguments as they were approved and its idempotency key.
Function = Callable[[Json, str], object]

_key: ContextVar[str] = ContextVar("runhold_idempotency_key")


@dataclass(frozen=True)
class Request:
    name: str
    args: Json = None
    summary: str | None = None
    step: str | None = None
    tool: str | None = None
    gated: bool = False
    # None if the function does not take its arguments, so that no edit could reach it.
    editable: Sequence[str] | None = None

    def proposal(self) -> dict[str, Json]:
        given = self.args if isinstance(self.args, dict) else {}
        editable = [name for name in self.editable or () if name in given]
        fields = {"name": self.name, "tool": self.tool, "summary": self.summary, "args": self.args}
        return _given(**fields, editable=editable or None)


@dataclass(frozen=True)
class Proceed:
    idempotency_key: str
    args: Json


@dataclass(frozen=True)
class Done:
    result: Json
    # Set if a person said that it happened.
    settled_by: str | None = None
    reference: str | None = None


@dataclass(frozen=True)
class Held:
    """The run is about to stop. The caller waits for that, and raises what the future gives."""

    stop: Future[RunHeld]


Answer = Proceed | Done | Held


def use(attempt: Attempt, name: str, function: Callable[..., object], *, can_await: bool) -> Work:
    lazy.refuse_lazy_function(function, f"The effect {name!r}", can_await=can_await)
    return attempt.use("effect", name)


def idempotency_key() -> str:
    """Inside an effect or a recorded tool: the key to pass on to the outside service."""
    try:
        return _key.get()
    except LookupError:
        raise RunholdError("There is no key here: this is no effect or recorded tool.") from None


@contextmanager
def with_key(key: str) -> Iterator[None]:
    before = _key.set(key)
    try:
        yield
    finally:
        _key.reset(before)


def perform(attempt: Attempt, work: Work, request: Request, function: Function) -> Done | Held:
    with attempt.carrying(work):
        answer = begin(attempt, request)
        if not isinstance(answer, Proceed):
            return answer
        with reporting_failure(attempt, work.name), with_key(answer.idempotency_key):
            result = function(answer.args, answer.idempotency_key)
        return Done(report_done(attempt, work.name, result))


def begin(attempt: Attempt, request: Request) -> Answer:
    """An effect that needs approval is proposed, in one stop with its siblings."""
    if stop := attempt.stopper.in_the_way():
        return Held(stop)
    name = request.name
    request = replace(request, args=as_saved(request.args, f"`args` of {name!r}"))
    attempt.saver.flush()
    body = request.proposal() | {"step": request.step, "gated": request.gated or None}
    try:
        reply = attempt.post("effects/begin", **body | {"editable": None})
    except Denied:
        attempt.release("effect", name)
        raise
    except RunholdError as error:
        return _after_refusal(attempt, request, error)
    if reply["proceed"]:
        return Proceed(reply["idempotency_key"], request.args)
    attempt.done.add(name)
    return Done(reply["result"], reply.get("settled_by"), reply.get("reference"))


def _after_refusal(attempt: Attempt, request: Request, error: RunholdError) -> Answer:
    if "approved_args" in error.problem:
        if request.editable is None:
            error.add_note("Give `editable`, and the function gets the arguments as approved.")
            raise error
        return begin(attempt, replace(request, args=error.problem["approved_args"]))
    if error.code == "approval_required":
        why = "needs approval"
    # A proposal can change arguments, but cannot take them away.
    elif error.code == "effect_changed" and request.args is not None:
        why = "has new arguments"
    else:
        raise error
    return Held(attempt.stopper.propose(request.proposal(), f"The effect {request.name!r} {why}."))


def _given(**fields: Json) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value is not None}


@contextmanager
def reporting_failure(attempt: Attempt, name: str) -> Iterator[None]:
    """Goes around an effect's function. Any other exception leaves the outcome unknown."""
    try:
        yield
    except DidNotHappen as error:
        report_failed(attempt, name, error)
        raise


def report_failed(attempt: Attempt, name: str, why: DidNotHappen) -> None:
    if why.effect is not None:
        # It came from an effect inside this one, and says nothing about this one.
        return
    why.effect = name
    attempt.report(name, "failed", str(why)[:LONGEST_DETAIL])
    attempt.release("effect", name)


def report_done(attempt: Attempt, name: str, result: object) -> Json:
    """A lazy result is refused with no report, because only a person can say how much ran."""
    try:
        saved = as_saved(result, f"The result of the effect {name!r}")
    except RunholdError as error:
        lazy.refuse_lazy_result(result, f"The effect {name!r}")
        _report_without_result(attempt, name, error)
        raise
    attempt.done.add(name)
    try:
        attempt.report(name, "done", saved)
    except RunholdError as error:
        if error.code in _RESULT_REFUSED:
            _report_without_result(attempt, name, error)
        raise
    return saved


def _report_without_result(attempt: Attempt, name: str, error: RunholdError) -> None:
    attempt.done.add(name)
    attempt.report(name, "done", None)
    error.add_note(f"The effect {name!r} is recorded as done, without a result.")
