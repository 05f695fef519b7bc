"""What every adapter shares. An adapter does four things with a `Conversation`:

1. It runs the agent inside `with conversation:`, which lets no hold be swallowed.
2. Before each model request it asks `saved_reply()`, and after one it calls `save_reply()`.
3. It passes each tool call to `call()` or `call_async()`, and gives `for_model()` to the model.
4. It turns the framework's own pauses into `gate()` or `ask()`.
"""

import asyncio
import json
import secrets
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakKeyDictionary

from runhold_client import lazy
from runhold_client.async_effects import in_own_thread, to_the_end
from runhold_client.attempt import Attempt
from runhold_client.calls import Call, Outcome, Tool, digest
from runhold_client.effects import Function
from runhold_client.errors import RunClosed, RunHeld, RunholdError
from runhold_client.run import RunBase
from runhold_client.values import Json, as_saved

__all__ = ["Conversation", "Outcome", "Tool", "ToolCall", "as_text", "current", "savable"]

TURNS_SHOWN, LONGEST_TURN = 6, 300

_current: ContextVar["Conversation | None"] = ContextVar("runhold_conversation", default=None)
_enclosing_call: ContextVar["ToolCall | None"] = ContextVar("runhold_tool_call", default=None)


@dataclass(frozen=True)
class ToolCall:
    id: str
    tool: str
    args: dict[str, Json]
    # Names the model reply that made the call. Default: the conversation's latest reply.
    turn: str = ""


class _Shared:
    """What the conversations of one attempt know together."""

    def __init__(self) -> None:
        self.finished: Counter[str] = Counter()
        # For each tool call's id, the effects that its result tells of.
        self.told_by: dict[str, set[str]] = {}


_shared: WeakKeyDictionary[Attempt, _Shared] = WeakKeyDictionary()


def current() -> "Conversation | None":
    return _current.get()


class Conversation:
    """One run of one agent. The same `prompt` in a later attempt finds the same conversation."""

    def __init__(self, run: RunBase, tools: Mapping[str, Tool] | None, prompt: object) -> None:
        self.run, self.attempt, self.tools = run, run._attempt, dict(tools or {})
        self._shared = _shared.setdefault(self.attempt, _Shared())
        # A sub-agent knows what the agent that called it knows.
        self._parent, self._called_by = current(), _enclosing_call.get()
        self._key = digest(prompt, self._called_by)
        self.id = digest(self._key, self._shared.finished[self._key])[:8]
        self.seen: set[str] = set(self._parent.seen) if self._parent else set()
        self._replies, self.turn = 0, ""
        self._expected: list[tuple[ToolCall, set[str]]] = []
        self._seen_by_turn: dict[str, set[str]] = {}
        self._gated: set[str] = set()
        self._turns: deque[str] = deque(maxlen=TURNS_SHOWN)
        self._fault: Exception | None = None
        self._abandoned: Call | None = None

    def __enter__(self) -> Self:
        self.attempt.require_hold()
        _current.set(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        # Not `reset`: an async generator can end in another context than it began in.
        _current.set(self._parent)
        if error is None or isinstance(error, Exception):
            # Whatever the framework made of a hold, the caller gets the hold itself.
            self.require_hold()
        if error is None:
            self._shared.finished[self._key] += 1
            if self._called_by:
                self._shared.told_by.setdefault(self._called_by.id, set()).update(self.seen)

    def sub_agent(self, prompt: object) -> "Conversation":
        return Conversation(self.run, self.tools, prompt)

    def require_hold(self) -> None:
        if self._fault:
            raise self._fault
        self.attempt.require_hold()

    # Model replies

    async def saved_reply(self, answered: Iterable[str] = ()) -> Json:
        """The next reply, if it was saved. `answered` has the id of each call with a result."""
        await self.stop_if_a_call_was_abandoned()
        self.require_hold()
        for id in answered:
            self.seen |= self._shared.told_by.get(id, set())
        saved = await asyncio.to_thread(self.attempt.results.get, self._reply_step())
        if saved is None:
            return None
        self._begin_turn(saved["turn"], saved["text"], [ToolCall(*call) for call in saved["calls"]])
        return saved["reply"]

    async def save_reply(self, reply: Json, text: str, calls: Sequence[ToolCall]) -> None:
        """Returns once the reply is on disk, so its tools may run."""
        step, turn = self._reply_step(), secrets.token_hex(6)
        self._begin_turn(turn, text, calls)
        saved = {"turn": turn, "text": _short(text), "reply": reply}
        saved["calls"] = [[call.id, call.tool, call.args] for call in calls]
        await to_the_end(self.save, step, saved)

    def _reply_step(self) -> str:
        return f"Model reply {self._replies + 1} ({self.id})"

    def _begin_turn(self, turn: str, text: str, calls: Sequence[ToolCall]) -> None:
        self._replies, self.turn = self._replies + 1, turn
        # Calls of one turn are no repeats of each other.
        self.seen.update(map(self._name, calls))
        self.expect(calls, self.seen)
        self.say("Model", " ".join([text, *(f"→ {c.tool} {as_text(c.args)}" for c in calls)]))

    def seen_in_turn(self, calls: Sequence[ToolCall]) -> set[str]:
        """For a framework that restores its messages: the turn's own set, to add them to."""
        return self._seen_by_turn.setdefault(calls[0].turn, set(map(self._name, calls)))

    def expect(self, calls: Sequence[ToolCall], seen: set[str]) -> None:
        """If one of a turn's calls is held, the others that need approval go into its review."""
        self._expected = [(call, seen) for call in calls]

    def say(self, speaker: str, text: str) -> None:
        """Add a turn to those that the review page shows."""
        self._turns.append(f"{speaker}: {_short(text)}")

    def forget_turns(self) -> None:
        self._turns.clear()

    def save(self, step: str, value: Json) -> Json:
        note = {name: part for name, part in self.attempt.document.get("note", {}).items() if part}
        turns, other = "\n".join(self._turns), note.get("other", {})
        is_news = turns and turns != other.get("Last turns")
        note["other"] = {**other, "Last turns": turns}
        try:
            saved = self.attempt.finish_step(step, value, None, note if is_news else None)
            self.attempt.saver.flush()
        except RunholdError as error:
            self._fault = error
            raise
        self.attempt.results.keep(step, saved)
        return saved

    # Tool calls

    def spec(self, tool: str) -> Tool:
        return self.tools.get(tool, Tool())

    def gate(self, call_id: str) -> None:
        """The framework wants a person's approval of this call, so it begins only with one."""
        self._gated.add(call_id)

    def is_recorded(self, call: ToolCall) -> bool:
        return call.id in self._gated or not self.spec(call.tool).read_only

    def prepare(
        self, call: ToolCall, spec: Tool | None = None, seen: set[str] | None = None
    ) -> Call:
        self.require_hold()
        prepared = Call(
            self.attempt,
            call.tool,
            call.args,
            spec or self.spec(call.tool),
            name=self._name(call),
            seen=self.seen if seen is None else seen,
            gated=call.id in self._gated,
        )
        prepared.on_hold = self._propose_the_rest
        return prepared

    def call(self, call: ToolCall, function: Function, seen: set[str] | None = None) -> Outcome:
        """Raises RunHeld if the call must wait for a person, or ended in an unknown way."""
        before = _enclosing_call.set(call)
        try:
            return self._told(call, self.prepare(call, seen=seen).make(function))
        except RunholdError as error:
            self._fault = error
            raise
        finally:
            _enclosing_call.reset(before)

    async def call_async(
        self, call: ToolCall, function: Function, seen: set[str] | None = None
    ) -> Outcome:
        before, prepared = _enclosing_call.set(call), None
        try:
            prepared = self.prepare(call, seen=seen)
            return self._told(call, await prepared.make_async(function))
        except RunholdError as error:
            self._fault = error
            raise
        except asyncio.CancelledError:
            self._abandoned = prepared
            raise
        finally:
            _enclosing_call.reset(before)

    async def read(self, call: ToolCall, function: Callable[[], Awaitable[object]]) -> Json:
        """A read-only tool is a step: once it has finished, a resume does not call it again."""
        step = f"Read {call.tool[:100]} ({digest(self.turn, call.id)})"
        if step in self.attempt.results:
            return await asyncio.to_thread(self.attempt.results.get, step)
        before = _enclosing_call.set(call)
        try:
            result = savable(await function())
        except (RunHeld, RunClosed) as error:
            self._fault = error
            raise
        finally:
            _enclosing_call.reset(before)
        self.require_hold()
        self.say(call.tool, as_text(result))
        return await to_the_end(self.save, step, result)

    def stop_if_abandoned(self) -> None:
        """A framework that gives up on a call would tell the model that it failed."""
        if self._abandoned and not self._fault:
            self._fault = self._abandoned.stop("The framework stopped waiting for it.")

    async def stop_if_a_call_was_abandoned(self) -> None:
        if self._abandoned:
            await in_own_thread(self.stop_if_abandoned)

    async def ask(self, questions: Sequence[Mapping[str, Json]]) -> list[Json]:
        """The answers, in order. If any is missing, the run stops for all that are."""
        answers = self.attempt.answers
        waiting = [question for question in questions if question["id"] not in answers]
        if waiting:
            stops = [self.attempt.stopper.ask(question) for question in waiting]
            self._fault = await asyncio.wrap_future(stops[0])
            raise self._fault
        return [answers[question["id"]] for question in questions]

    def _name(self, call: ToolCall) -> str:
        return f"{call.tool[:150]}#{digest(call.turn or self.turn, call.id)}"

    def _told(self, call: ToolCall, outcome: Outcome) -> Outcome:
        self._shared.told_by.setdefault(call.id, set()).add(outcome.name)
        self.say(call.tool, as_text(outcome.for_model()))
        return outcome

    def _propose_the_rest(self) -> None:
        waiting, self._expected = self._expected, []
        for call, seen in waiting:
            if call.id in self._gated or self.spec(call.tool).approve:
                prepared = self.prepare(call, seen=seen)
                if prepared.gated and prepared.line.status in ("new", "asked"):
                    prepared.propose()


def savable(result: object) -> Json:
    """A model reads a tool's result as text, so one with no JSON form is saved as its text."""
    try:
        return as_saved(result, "The tool's result")
    except RunholdError:
        lazy.refuse_lazy_result(result, "The tool")
        return str(result)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _short(text: str) -> str:
    line = " ".join(text[: 2 * LONGEST_TURN].split())
    return line if len(line) <= LONGEST_TURN else f"{line[:LONGEST_TURN]}…"
