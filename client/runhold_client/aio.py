"""The same API for async agents. Calls to Runhold, and plain functions, run in threads."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Self, Unpack

from runhold_client import effects, lazy
from runhold_client.attempt import Attempt, logger
from runhold_client.client import RunFields, claim_next, take
from runhold_client.connection import Connection
from runhold_client.errors import DidNotHappen, RunHeld
from runhold_client.polling import PollTimer
from runhold_client.run import RunBase, raise_hold_from_group
from runhold_client.under_way import Work, inside
from runhold_client.values import Json

# The event loop keeps only weak references to its tasks.
_effect_tasks: set[asyncio.Task[Json]] = set()


class AsyncRun(RunBase):
    """As `Run`, with `async with` and `await`. Cancelling the task stops the run."""

    async def __aenter__(self) -> Self:
        self._keep_alive()
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._cleanup:
            await _in_own_thread(self._leave, error)
        raise_hold_from_group(error)

    async def step(
        self, id: str, function: Callable[[], object], *, state: Json = None, note: Json = None
    ) -> Json:
        attempt = self._attempt
        work = attempt.use("step", id)
        if work.name in attempt.results:
            return attempt.results[work.name]
        with attempt.carrying(work):
            with attempt.running_step(work.name):
                lazy.refuse_lazy_function(function, f"The step {id!r}", can_await=True)
                if inspect.iscoroutinefunction(function):
                    result = await _awaited(function())
                else:
                    result = await _awaited(await asyncio.to_thread(function))
            return await _to_the_end(attempt.finish_step, work.name, result, state, note)

    async def effect(
        self,
        name: str,
        function: Callable[[str], object],
        *,
        args: Json = None,
        summary: str | None = None,
        step: str | None = None,
    ) -> Json:
        """Cancelling the caller does not cut off an effect that has begun: it ends, and reports."""
        attempt = self._attempt
        work = effects.use(attempt, name, function, can_await=True)
        begin = partial(effects.begin, attempt, work.name, args, summary, step)
        # Counted from now, so that a sibling's stop waits even if this task has not started.
        attempt.under_way.add(work)
        task = asyncio.create_task(_carry_out(attempt, work, begin, function))
        _effect_tasks.add(task)
        task.add_done_callback(partial(_effect_ended, attempt, work))
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            work.abandoned = True
            raise

    async def checkpoint(
        self,
        step: str | None = None,
        *,
        kind: str = "milestone",
        finished: bool | None = None,
        result: Json = None,
        state: Json = None,
        note: Json = None,
    ) -> None:
        fields = {"step": step, "kind": kind, "finished": finished, "result": result, "note": note}
        await asyncio.to_thread(self._attempt.checkpoint, state=state, **fields)

    async def stop(
        self,
        reason: str,
        detail: str | None = None,
        *,
        not_before: datetime | str | None = None,
        proposed: Sequence[Mapping[str, Json]] = (),
    ) -> None:
        await _in_own_thread(self._attempt.stop, reason, detail, not_before, proposed)

    async def complete(self, result: Json = None) -> None:
        await _in_own_thread(self._attempt.complete, result)


class AsyncRunhold:
    """As `Runhold`: `async with client.run(...)`, and `async for run in client.claimable()`."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        retry_for: float = 120,
        finish_for: float = 30,
    ) -> None:
        self._connection = Connection(
            url, token, timeout=timeout, retry_for=retry_for, finish_for=finish_for
        )

    @asynccontextmanager
    async def run(
        self, *, goal: str, wait: float = 0, **fields: Unpack[RunFields]
    ) -> AsyncIterator[AsyncRun]:
        async with AsyncRun(await self._take(goal, fields, PollTimer(wait))) as run:
            yield run

    async def claimable(self, *, wait: float = 0) -> AsyncIterator[AsyncRun]:
        timer = PollTimer(wait)
        while True:
            if attempt := await asyncio.to_thread(claim_next, self._connection):
                yield AsyncRun(attempt)
                timer = PollTimer(wait)
            elif pause := timer.next_pause():
                await asyncio.sleep(pause)
            else:
                return

    async def _take(self, goal: str, fields: RunFields, timer: PollTimer) -> Attempt:
        while True:
            try:
                return await asyncio.to_thread(take, self._connection, goal, fields)
            except RunHeld:
                pause = timer.next_pause()
                if not pause:
                    raise
            await asyncio.sleep(pause)


@dataclass(frozen=True)
class _ToAwait:
    """What an effect's function gave, when the event loop has yet to run it."""

    awaitable: object


_Begin = Callable[[], effects.Answer]


async def _carry_out(
    attempt: Attempt, work: Work, begin: _Begin, function: Callable[[str], object]
) -> Json:
    answer = await asyncio.to_thread(_begin_and_call, attempt, work, begin, function)
    if isinstance(answer, effects.Held):
        raise await asyncio.wrap_future(answer.stop)
    if isinstance(answer, effects.Done):
        return answer.result
    try:
        with inside(work):
            result = await _awaited(answer.awaitable)
    except DidNotHappen as error:
        await _to_the_end(effects.report_failed, attempt, work.name, error)
        raise
    return await _to_the_end(effects.report_done, attempt, work.name, result)


def _begin_and_call(
    attempt: Attempt, work: Work, begin: _Begin, function: Callable[[str], object]
) -> effects.Done | effects.Held | _ToAwait:
    """A plain function's outcome is reported from its thread, which can outlive the event loop."""
    with attempt.carrying(work):
        answer = begin()
        if not isinstance(answer, effects.Proceed):
            return answer
        with effects.reporting_failure(attempt, work.name):
            if work.abandoned:
                raise DidNotHappen("The caller was cancelled before the function was called.")
            result = function(answer.idempotency_key)
        if inspect.isawaitable(result):
            return _ToAwait(result)
        return effects.Done(effects.report_done(attempt, work.name, result))


def _effect_ended(attempt: Attempt, work: Work, task: asyncio.Task[Json]) -> None:
    _effect_tasks.discard(task)
    attempt.under_way.remove(work)
    if task.cancelled():
        return
    error = task.exception()
    if work.abandoned and error and not isinstance(error, RunHeld | DidNotHappen):
        logger.warning("The effect %r raised after its caller gave up.", work.name, exc_info=error)


async def _awaited(result: object) -> object:
    """An async function may itself return a coroutine that it did not await."""
    while inspect.isawaitable(result):
        result = await result
    return result


async def _in_own_thread(function: Callable[..., object], *arguments: object) -> None:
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
    await asyncio.wrap_future(ended)


async def _to_the_end(report: Callable[..., Json], *arguments: object) -> Json:
    """A report is sent even if the task is cancelled while it waits for a thread."""
    # A future, not a task: an event loop that shuts down cancels every task.
    sending = asyncio.get_running_loop().run_in_executor(None, report, *arguments)
    return await asyncio.shield(sending)
