"""Threads for one kind of request, which no single caller can fill."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakValueDictionary

from runhold.serve.wsgi import Reply

Work = Callable[[], Reply]

# How long a request waits for the shared thread before it takes one of its own pool's.
OVERTAKE_AFTER_SECONDS = 0.1


class QueueTimeout(Exception):
    """No thread came free in time, so the work was never started."""


class ThreadPool:
    def __init__(
        self,
        name: str,
        threads: int,
        longest_wait: float,
        shared_thread: ThreadPoolExecutor | None = None,
    ) -> None:
        self.longest_wait = longest_wait
        self._threads = ThreadPoolExecutor(threads, name)
        self._shared_thread = shared_thread
        # Whatever one caller sends, a thread is left for the others.
        self._threads_per_caller = max(threads - 1, 1)
        self._shares: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()
        self._queued_at: dict[Future[Reply], float] = {}

    async def run(self, caller: object, work: Work) -> Reply:
        """Wait behind the caller's own requests, then for a thread, and do the work on it."""
        give_up_at = time.monotonic() + self.longest_wait
        share = self._shares.setdefault(caller, asyncio.Semaphore(self._threads_per_caller))
        try:
            async with asyncio.timeout(self.longest_wait):
                await share.acquire()
        except TimeoutError:
            raise QueueTimeout from None
        try:
            if self._shared_thread:
                try:
                    return await self._run_on(self._shared_thread, work, OVERTAKE_AFTER_SECONDS)
                except QueueTimeout:
                    # A slow request has the shared thread, and this one overtakes it.
                    pass
            return await self._run_on(self._threads, work, give_up_at - time.monotonic())
        finally:
            share.release()

    def full_since(self) -> float | None:
        """Since when a request that is within its caller's share has found no thread free."""
        for job, queued_at in self._queued_at.items():
            if not job.running() and not job.done():
                return queued_at
        return None

    async def _run_on(self, threads: ThreadPoolExecutor, work: Work, start_within: float) -> Reply:
        job = threads.submit(work)
        self._queued_at[job] = time.monotonic()
        outcome = asyncio.wrap_future(job)
        try:
            await asyncio.wait([outcome], timeout=start_within)
            # Only a job that has not started can be cancelled.
            if job.cancel():
                raise QueueTimeout
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            # The caller hung up. Work that has started goes on, and still counts in their share.
            if not job.cancel():
                await asyncio.wait([outcome])
            raise
        finally:
            del self._queued_at[job]
