"""Tells work that was done from work that was only set up, such as a generator or a future."""

import dataclasses
import inspect
import io
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from multiprocessing.pool import AsyncResult
from multiprocessing.process import BaseProcess
from subprocess import Popen
from threading import Thread

from runhold_client.errors import RunholdError

_IN_THE_BACKGROUND = (Future, AsyncResult, Thread, BaseProcess, Popen)


def refuse_lazy_function(function: Callable[..., object], what: str, *, can_await: bool) -> None:
    """Refuse, before anything begins, a function whose body a call would not run."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise RunholdError(
            f"{what} was not run: its function is a generator, so a call would not run its body. "
            "Do the work in a function that returns a list."
        )
    if inspect.iscoroutinefunction(function) and not can_await:
        raise RunholdError(
            f"{what} was not run: its function is async. Use AsyncRunhold, and await it."
        )


def refuse_lazy_result(result: object, what: str) -> None:
    """Refuse a result that is lazy, or that holds something lazy at any depth."""
    for part in _parts(result):
        if cure := cure_for(part):
            raise RunholdError(
                f"{what} is not recorded as done: it returned a {type(part).__name__}, "
                f"whose work may not have run. {cure}"
            )


def cure_for(value: object) -> str | None:
    """How to finish the work that a value stands for. None if the value is not lazy."""
    if inspect.isawaitable(value) or isinstance(value, AsyncIterator):
        return "Use AsyncRunhold, and await all of it inside the function."
    if isinstance(value, _IN_THE_BACKGROUND):
        return "Wait for it inside the function, and return what it gave."
    if inspect.isroutine(value) or isinstance(value, partial):
        return "Call it inside the function."
    # This is what a function under @contextmanager gives until it is entered.
    if type(value).__module__ == "contextlib":
        return "Enter it inside the function."
    # An HTTP response and a database cursor are iterators too, but over work that is done.
    is_reply = isinstance(value, io.IOBase) or hasattr(type(value), "rowcount")
    if isinstance(value, Iterator) and not is_reply:
        return "Use it up inside the function, with list() for example."
    return None


def _parts(value: object) -> Iterator[object]:
    waiting = [value]
    # Keeping each part stops its id from being reused.
    seen: dict[int, object] = {}
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        if isinstance(part, Mapping):
            waiting.extend(part.keys())
            waiting.extend(part.values())
        elif isinstance(part, list | tuple | set | frozenset | deque):
            waiting.extend(part)
        elif dataclasses.is_dataclass(part):
            waiting.extend(getattr(part, field.name, None) for field in dataclasses.fields(part))
        elif hasattr(type(part), "model_dump"):
            waiting.extend(vars(part).values())
