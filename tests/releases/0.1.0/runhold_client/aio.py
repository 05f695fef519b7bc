"""The same API for async agents. Calls to Runhold, and plain functions, run in threads."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Self, Unpack

from runhold_client.attempt import Attempt, Json
from runhold_client.client import Patience, RunFields, claim_next, take
from runhold_client.connection import Connection
from runhold_client.errors import DidNotHappen, RunHeld
from runhold_client.run import RunBase


class AsyncRun(RunBase):
    """As `Run`, with `async with` and `await`. Cancelling the task stops the run."""

    async def __aenter__(self) -> Self:
        self._keep_alive()
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._cleanup:
            await _to_the_end(self._attempt.leave, error)

    async def step(
        self, id: str, function: Callable[[], object], *, state: Json = None, note: Json = None
    ) -> Json:
        id = self._attempt.use("step", id)
        if id in self._attempt.results:
            return self._attempt.results[id]
        try:
            result = await _call(function)
        except BaseException:
            self._attempt.release("step", id)
            raise
        return await _to_the_end(self._attempt.finish_step, id, result, state, note)

    async def effect(
        self,
        name: str,
        function: Callable[[str], object],
        *,
        args: Json = None,
        summary: str | None = None,
        step: str | None = None,
    ) -> Json:
        name = self._attempt.use("effect", name)
        cleared = await asyncio.to_thread(self._attempt.begin, name, args, summary, step)
        if not cleared["proceed"]:
            return cleared["result"]
        try:
            result = await _call(function, cleared["idempotency_key"])
        except DidNotHappen as error:
            await _to_the_end(self._attempt.report_failed, name, error)
            raise
        return await _to_the_end(self._attempt.report_done, name, result)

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
        await _to_the_end(self._attempt.stop, reason, detail, not_before, proposed)

    async def complete(self, result: Json = None) -> None:
        await _to_the_end(self._attempt.complete, result)


class AsyncRunhold:
    """As `Runhold`: `async with client.run(...)`, and `async for run in client.claimable()`."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        retry_for: float = 120,
    ) -> None:
        self._connection = Connection(url, token, timeout=timeout, retry_for=retry_for)

    @asynccontextmanager
    async def run(
        self, *, goal: str, wait: float = 0, **fields: Unpack[RunFields]
    ) -> AsyncIterator[AsyncRun]:
        async with AsyncRun(await self._take(goal, fields, Patience(wait))) as run:
            yield run

    async def claimable(self, *, wait: float = 0) -> AsyncIterator[AsyncRun]:
        patience = Patience(wait)
        while True:
            if attempt := await asyncio.to_thread(claim_next, self._connection):
                yield AsyncRun(attempt)
                patience = Patience(wait)
            elif pause := patience.next_pause():
                await asyncio.sleep(pause)
            else:
                return

    async def _take(self, goal: str, fields: RunFields, patience: Patience) -> Attempt:
        while True:
            try:
                return await asyncio.to_thread(take, self._connection, goal, fields)
            except RunHeld:
                if not (pause := patience.next_pause()):
                    raise
            await asyncio.sleep(pause)


async def _call(function: Callable[..., object], *arguments: object) -> object:
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    result = await asyncio.to_thread(function, *arguments)
    return await result if inspect.isawaitable(result) else result


async def _to_the_end(report: Callable[..., Json], *arguments: object) -> Json:
    """A report is sent even if the task is cancelled while it waits for a thread."""
    return await asyncio.shield(asyncio.to_thread(report, *arguments))
