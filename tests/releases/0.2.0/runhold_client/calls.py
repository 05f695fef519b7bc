"""Calls that a model chooses. Its ids and wording change when it is asked again, so neither
can name an effect. Here a call is matched with the run's earlier calls of the same tool.
"""

import asyncio
import hashlib
import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from runhold_client import async_effects, effects
from runhold_client.attempt import LONGEST_DETAIL, Attempt, describe
from runhold_client.effects import Function, Held, Request
from runhold_client.errors import Denied, DidNotHappen, RunClosed, RunHeld, RunholdError
from runhold_client.ledger import Line, same
from runhold_client.under_way import Work
from runhold_client.values import Json, as_saved

# A call that certainly did not happen is not among these: nothing of it could be repeated.
_REPEATABLE = ("done", "begun", "proposed", "denied")


@dataclass(frozen=True)
class Tool:
    """How calls of one tool are recorded."""

    # The arguments that say which action a call is, such as a transaction's id.
    identity: Sequence[str] = ()
    approve: bool | Callable[[Json], bool] = False
    editable: Sequence[str] = ()
    # It changes nothing, so it is no effect.
    read_only: bool = False
    # Exceptions that mean that the call certainly had no effect.
    did_not_happen: tuple[type[BaseException], ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.identity, str) or isinstance(self.editable, str):
            raise RunholdError('`identity` and `editable` take lists of names, as in ["txn"].')
        if self.read_only and self.approve:
            raise RunholdError("A read-only tool is not recorded, so it cannot need approval.")


@dataclass(frozen=True)
class Outcome:
    """How a call ended. An unknown outcome is never one of these: it stops the run."""

    status: Literal["done", "happened", "denied", "failed"]
    # The effect's name.
    name: str
    result: Json = None
    # The arguments that a person changed, with their new values.
    edits: dict[str, Json] = field(default_factory=dict)
    error: Exception | None = None

    def value(self) -> Json:
        if self.error:
            raise self.error
        return self.result

    def for_model(self) -> Json:
        """A plain tool result, which is never null."""
        if self.status == "denied":
            return "A person denied this call, so it was not carried out. Do not try it again."
        if self.status == "failed":
            return f"This call failed, and had no effect: {self.error}"
        result = "Done." if self.result is None else self.result
        if not self.edits:
            return result
        note = "A person changed these arguments, and the call was carried out with their values."
        return {"note": note, "changed_arguments": self.edits, "result": result}


class Call:
    """An adapter gives `name`, from the call's place in its conversation, and `seen`: the effects
    that the model of that conversation knows of, or asked for in this same turn.
    """

    def __init__(
        self,
        attempt: Attempt,
        tool: str,
        args: Mapping[str, Json],
        spec: Tool,
        *,
        name: str | None = None,
        seen: set[str] | None = None,
        gated: bool = False,
    ) -> None:
        attempt.require_hold()
        self.attempt, self.tool, self.spec = attempt, tool, spec
        self.args = as_saved(args, f"The arguments of {tool!r}")
        self.gated = gated or bool(
            spec.approve(self.args) if callable(spec.approve) else spec.approve
        )
        self.seen = attempt.ledger.seen if seen is None else seen
        # Called when this call is held, while the stop still gathers its siblings.
        self.on_hold: Callable[[], None] = lambda: None
        self.may_repeat: list[str] = []
        with attempt.ledger.lock:
            self.line = self._match(name)
            if not self.may_repeat:
                attempt.ledger.lines[self.line.name] = self.line
                self.seen.add(self.line.name)

    def _match(self, name: str | None) -> Line:
        lines = self.attempt.ledger.lines
        if identity := _identity(self.tool, self.args, self.spec):
            return lines.get(identity) or self._new_line(identity)
        if name in lines and lines[name].status != "asked":
            return self._follow(lines[name])
        unseen = _unseen(self.attempt, self.tool, self.seen)
        for line in unseen:
            if line.was_asked_with(self.args):
                self.seen.add(line.name)
                return self._follow(line)
        self.may_repeat = [
            line.name for line in unseen if line.status in _REPEATABLE and not line.known_to_model
        ]
        numbered = (f"{self.tool[:150]}#{number}" for number in itertools.count(len(lines) + 1))
        line = self._new_line(name or next(each for each in numbered if each not in lines))
        if self.may_repeat:
            # Its name is taken, though it is no earlier call for its siblings.
            line.status, lines[line.name] = "asked", line
        return line

    def _new_line(self, name: str) -> Line:
        return Line(name, self.tool, "new", self.args)

    def _follow(self, line: Line) -> Line:
        """If a person said that the call is an earlier one, it goes on as that one."""
        while line.same_as:
            line = self.attempt.ledger.lines[line.same_as]
            self.args = line.proposed_args or line.args
        return line

    @property
    def request(self) -> Request:
        editable = self.spec.editable
        return Request(
            self.line.name, self.args, tool=self.tool, gated=self.gated, editable=editable
        )

    @property
    def is_decided(self) -> bool:
        """Whether people have had their say on just this call, or it is done."""
        known = self.line.status in ("proposed", "denied", "done")
        return known and self.line.was_asked_with(self.args)

    def propose(self) -> Held:
        proposal, why = self.request.proposal(), f"The call of {self.tool!r} needs approval."
        if self.may_repeat:
            proposal["may_repeat"] = self.may_repeat
            why = (
                f"The model asked for {self.tool!r} without having seen how an earlier call ended."
            )
        return Held(self.attempt.stopper.propose(proposal, why))

    def make(self, function: Function) -> Outcome:
        work = Work("effect", self.line.name)
        try:
            with self.attempt.ledger.turns[work.name]:
                answer = self._held() or effects.perform(
                    self.attempt, work, self.request, partial(self._call, function)
                )
        except Exception as error:
            return self._after(error)
        if isinstance(answer, Held):
            self.on_hold()
            raise answer.stop.result()
        return self._done(answer)

    async def make_async(self, function: Function) -> Outcome:
        work, turn = Work("effect", self.line.name), self.attempt.ledger.turns[self.line.name]
        while not turn.acquire(blocking=False):
            await asyncio.sleep(0.02)
        try:
            try:
                answer = self._held() or await async_effects.perform(
                    self.attempt, work, self.request, partial(self._call, function)
                )
            finally:
                turn.release()
        except Exception as error:
            outcome: Outcome = await async_effects.in_own_thread(self._after, error)
            return outcome
        if isinstance(answer, Held):
            self.on_hold()
            raise await asyncio.wrap_future(answer.stop)
        return self._done(answer)

    def _held(self) -> Held | None:
        return self.propose() if self.may_repeat else None

    def _call(self, function: Function, args: Json, key: str) -> object:
        self.line.status = "begun"
        with self._certain_failures():
            result = function(args, key)
        return self._awaited(result) if asyncio.iscoroutine(result) else result

    async def _awaited(self, result: object) -> object:
        with self._certain_failures():
            return await async_effects.awaited(result)

    @contextmanager
    def _certain_failures(self) -> Iterator[None]:
        try:
            yield
        except RunholdError:
            raise
        except self.spec.did_not_happen as error:
            raise DidNotHappen(describe(error)) from error

    def _done(self, done: effects.Done) -> Outcome:
        line, edits = self.line, {}
        line.status = "done"
        if line.proposed_args is not None:
            was = line.proposed_args
            edits = {name: new for name, new in line.args.items() if not same(was.get(name), new)}
        if done.settled_by and done.result is None:
            note = (
                f"This call was carried out earlier. {done.settled_by} confirmed that it happened."
            )
            result = {"status": "happened", "note": note}
            if done.reference:
                result["reference"] = done.reference
            return Outcome("happened", line.name, result, edits)
        return Outcome("done", line.name, done.result, edits)

    def _after(self, error: Exception) -> Outcome:
        name = self.line.name
        if isinstance(error, Denied) and self.line.status != "begun":
            return Outcome("denied", name, error=error)
        if isinstance(error, DidNotHappen) and error.effect == name:
            self.line.status = "failed"
            return Outcome("failed", name, error=error)
        if isinstance(error, RunHeld | RunClosed):
            raise error
        if isinstance(error, RunholdError) and error.code == "unreachable":
            raise error
        raise self.stop(describe(error)) from error

    def stop(self, what: str) -> RunHeld:
        """A model that was given an error would try again, so it is given nothing."""
        detail = f"The call of {self.tool!r} did not end in a known way. {what}"
        return self.attempt.stop("error", detail[:LONGEST_DETAIL])


def mark_seen(attempt: Attempt, tool: str, args: Mapping[str, Json]) -> None:
    given, ledger = as_saved(args, f"The arguments of {tool!r}"), attempt.ledger
    with ledger.lock:
        unseen = _unseen(attempt, tool, ledger.seen)
        if line := next((line for line in unseen if line.was_asked_with(given)), None):
            ledger.seen.update(filter(None, [line.name, line.same_as]))


def _unseen(attempt: Attempt, tool: str, seen: set[str]) -> list[Line]:
    lines = (line for line in attempt.ledger.lines.values() if line.tool == tool)
    return [line for line in lines if line.name not in seen and line.status not in ("asked", "new")]


def _identity(tool: str, args: Mapping[str, Json], spec: Tool) -> str | None:
    """A call that lacks one of these arguments has no identity."""
    if not spec.identity or any(args.get(name) is None for name in spec.identity):
        return None
    parts = ", ".join(f"{name}={_spelt(args[name])}" for name in sorted(spec.identity))
    name = f"{tool}({parts})"
    return name if len(name) <= 150 and name.isprintable() else f"{tool[:150]}({digest(parts)})"


def _spelt(value: Json) -> str:
    """One spelling for 40, 40.0 and "40": a model that asks again may choose any of them."""
    if isinstance(value, str):
        return value.strip()
    return json.dumps(json.loads(json.dumps(value), parse_float=_whole_if_it_is), sort_keys=True)


def _whole_if_it_is(spelling: str) -> float:
    number = float(spelling)
    return int(number) if number.is_integer() else number


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]
