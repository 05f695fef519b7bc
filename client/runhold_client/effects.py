"""An effect's life: ask whether it may begin, call its function, and report how it ended."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from runhold_client import lazy
from runhold_client.attempt import LONGEST_DETAIL, Attempt
from runhold_client.errors import DidNotHappen, RunHeld, RunholdError
from runhold_client.under_way import Work
from runhold_client.values import Json, as_saved

# The server would not take the report as it was, but may take it without its result.
_RESULT_REFUSED = ("misuse", "malformed", "invalid", "too_large")


@dataclass(frozen=True)
class Proceed:
    idempotency_key: str


@dataclass(frozen=True)
class Done:
    result: Json


@dataclass(frozen=True)
class Held:
    """The run is about to stop. The caller waits for that, and raises what the future gives."""

    stop: Future[RunHeld]


Answer = Proceed | Done | Held


def use(attempt: Attempt, name: str, function: Callable[..., object], *, can_await: bool) -> Work:
    lazy.refuse_lazy_function(function, f"The effect {name!r}", can_await=can_await)
    return attempt.use("effect", name)


def begin(attempt: Attempt, name: str, args: Json, summary: str | None, step: str | None) -> Answer:
    """An effect that needs approval is proposed, in one stop with its siblings."""
    if stop := attempt.stopper.in_the_way():
        return Held(stop)
    proposal = {"name": name, "summary": summary, "args": as_saved(args, f"`args` of {name!r}")}
    try:
        reply = attempt.post("effects/begin", step=step, **proposal)
    except RunholdError as error:
        if error.code == "approval_required":
            why = "needs approval"
        # A proposal can change arguments, but cannot take them away.
        elif error.code == "effect_changed" and args is not None:
            why = "has new arguments"
        else:
            raise
        return Held(attempt.stopper.propose(proposal, f"The effect {name!r} {why}."))
    if reply["proceed"]:
        return Proceed(reply["idempotency_key"])
    attempt.done.add(name)
    return Done(reply["result"])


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
