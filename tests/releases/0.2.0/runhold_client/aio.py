"""The same API for async agents. Calls to Runhold, and plain functions, run in threads."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Self, Unpack

from runhold_client import async_effects, calls, effects, lazy
from runhold_client.async_effects import awaited, in_own_thread, to_the_end
from runhold_client.attempt import Attempt
from runhold_client.calls import Tool
from runhold_client.client import RunFields, claim_next, take
from runhold_client.connection import Connection
from runhold_client.errors import RunHeld
from runhold_client.polling import PollTimer
from runhold_client.run import RunBase, raise_hold_from_group, taking_args
from runhold_client.values import Json


class AsyncRun(RunBase):
    """As `Run`, with `async with` and `await`. Cancelling the task stops the run."""

    async def __aenter__(self) -> Self:
        self._keep_alive()
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._cleanup:
            await in_own_thread(self._leave, error)
        raise_hold_from_group(error)

    async def step(
        self, id: str, function: Callable[[], object], *, state: Json = None, note: Json = None
    ) -> Json:
        attempt = self._attempt
        work = attempt.use("step", id)
        if work.name in attempt.results:
            return await asyncio.to_thread(attempt.results.get, work.name)
        with attempt.carrying(work):
            with attempt.running_step(work.name):
                lazy.refuse_lazy_function(function, f"The step {id!r}", can_await=True)
                if inspect.iscoroutinefunction(function):
                    result = await awaited(function())
                else:
                    result = await awaited(await asyncio.to_thread(function))
            return await to_the_end(attempt.finish_step, work.name, result, state, note)

    async def effect(
        self,
        name: str,
        function: Callable[..., object],
        *,
        args: Json = None,
        summary: str | None = None,
        step: str | None = None,
        editable: Sequence[str] | None = None,
    ) -> Json:
        work = effects.use(self._attempt, name, function, can_await=True)
        request = effects.Request(work.name, args, summary, step, editable=editable)
        answer = await async_effects.perform(
            self._attempt, work, request, taking_args(function, editable)
        )
        if isinstance(answer, effects.Held):
            raise await asyncio.wrap_future(answer.stop)
        return answer.result

    async def call(
        self,
        tool: str,
        args: Mapping[str, Json],
        function: effects.Function,
        *,
        identity: Sequence[str] = (),
        approve: bool | Callable[[Json], bool] = False,
        editable: Sequence[str] = (),
    ) -> Json:
        lazy.refuse_lazy_function(function, f"The tool {tool!r}", can_await=True)
        call = calls.Call(self._attempt, tool, args, Tool(identity, approve, editable))
        return (await call.make_async(function)).value()

    async def ask(
        self, id: str, text: str, *, kind: str | None = None, options: Sequence[str] = ()
    ) -> Json:
        if id.strip() in self.answers:
            return self.answers[id.strip()]
        stop = self._attempt.ask(id, text, kind, options)
        raise await asyncio.wrap_future(stop)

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
        questions: Sequence[Mapping[str, Json]] = (),
    ) -> None:
        await in_own_thread(self._attempt.stop, reason, detail, not_before, proposed, questions)

    async def complete(self, result: Json = None) -> None:
        await in_own_thread(self._attempt.complete, result)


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
        self,
        *,
        goal: str,
        wait: float = 0,
        background_saves: bool = False,
        **fields: Unpack[RunFields],
    ) -> AsyncIterator[AsyncRun]:
        attempt = await self._take(goal, fields, PollTimer(wait))
        async with AsyncRun(attempt, background_saves=background_saves) as run:
            yield run

    async def claimable(
        self, *, wait: float = 0, labels: Mapping[str, str] = {}, background_saves: bool = False
    ) -> AsyncIterator[AsyncRun]:
        timer = PollTimer(wait)
        while True:
            if attempt := await asyncio.to_thread(claim_next, self._connection, labels):
                yield AsyncRun(attempt, background_saves=background_saves)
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
