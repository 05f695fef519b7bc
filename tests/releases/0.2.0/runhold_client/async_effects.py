"""An effect's life in an event loop. Calls to Runhold, and plain functions, run in threads."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from runhold_client import effects
from runhold_client.attempt import Attempt, logger
from runhold_client.effects import Function, Request
from runhold_client.errors import Denied, DidNotHappen, RunHeld
from runhold_client.under_way import Work, inside
from runhold_client.values import Json

# The event loop keeps only weak references to its tasks.
_effect_tasks: set[asyncio.Task[Any]] = set()


@dataclass(frozen=True)
class _ToAwait:
    """What an effect's function gave, when the event loop has yet to run it."""

    awaitable: object
    idempotency_key: str


async def perform(
    attempt: Attempt, work: Work, request: Request, function: Function
) -> effects.Done | effects.Held:
    """Cancelling the caller does not cut off an effect that has begun: it ends, and reports."""
    # Counted from now, so that a sibling's stop waits even if this task has not started.
    attempt.under_way.add(work)
    task = asyncio.create_task(_carry_out(attempt, work, request, function))
    _effect_tasks.add(task)
    task.add_done_callback(partial(_effect_ended, attempt, work))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        work.abandoned = True
        raise


async def _carry_out(
    attempt: Attempt, work: Work, request: Request, function: Function
) -> effects.Done | effects.Held:
    answer = await asyncio.to_thread(_begin_and_call, attempt, work, request, function)
    if not isinstance(answer, _ToAwait):
        return answer
    try:
        with inside(work), effects.with_key(answer.idempotency_key):
            result = await awaited(answer.awaitable)
    except DidNotHappen as error:
        await to_the_end(effects.report_failed, attempt, work.name, error)
        raise
    return effects.Done(await to_the_end(effects.report_done, attempt, work.name, result))


def _begin_and_call(
    attempt: Attempt, work: Work, request: Request, function: Function
) -> effects.Done | effects.Held | _ToAwait:
    """A plain function's outcome is reported from its thread, which can outlive the event loop."""
    with attempt.carrying(work):
        answer = effects.begin(attempt, request)
        if not isinstance(answer, effects.Proceed):
            return answer
        with effects.reporting_failure(attempt, work.name):
            if work.abandoned:
                raise DidNotHappen("The caller was cancelled before the function was called.")
            with effects.with_key(answer.idempotency_key):
                result = function(answer.args, answer.idempotency_key)
        if inspect.isawaitable(result):
            return _ToAwait(result, answer.idempotency_key)
        return effects.Done(effects.report_done(attempt, work.name, result))


def _effect_ended(attempt: Attempt, work: Work, task: asyncio.Task[Any]) -> None:
    _effect_tasks.discard(task)
    attempt.under_way.remove(work)
    if task.cancelled():
        return
    error = task.exception()
    if work.abandoned and error and not isinstance(error, RunHeld | DidNotHappen | Denied):
        logger.warning("The effect %r raised after its caller gave up.", work.name, exc_info=error)


async def awaited(result: object) -> object:
    """An async function may itself return a coroutine that it did not await."""
    while inspect.isawaitable(result):
        result = await result
    return result


async def in_own_thread(function: Callable[..., object], *arguments: object) -> Any:
    """For calls that wait for effects. In the loop's pool they could take the effects' threads."""
    ended: Future[object] = Future()
    # A running future cannot be cancelled, so the call goes on if the task is.
    ended.set_running_or_notify_cancel()

    def call() -> None:
        try:
            ended.set_result(function(*arguments))
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[call]).start()
    return await asyncio.wrap_future(ended)


async def to_the_end(report: Callable[..., Json], *arguments: object) -> Json:
    """A report is sent even if the task is cancelled while it waits for a thread."""
    # A future, not a task: an event loop that shuts down cancels every task.
    sending = asyncio.get_running_loop().run_in_executor(None, report, *arguments)
    return await asyncio.shield(sending)
