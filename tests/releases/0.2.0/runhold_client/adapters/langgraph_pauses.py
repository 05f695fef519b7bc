"""LangGraph's interrupts, as questions and proposals. Each resumes with what a person entered."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from langgraph.types import Interrupt, StateSnapshot

from runhold_client import RunHeld
from runhold_client.adapters.base import Conversation, ToolCall, as_text
from runhold_client.adapters.langgraph_tools import known_from, turn_of
from runhold_client.calls import Call, digest
from runhold_client.values import Json


def resume_values(conversation: Conversation, state: StateSnapshot) -> dict[str, Json]:
    """For each interrupt, its value. If any still needs a person, one stop asks for them all."""
    stops: list[Future[RunHeld]] = []
    values, used = {}, []
    for pause in state.interrupts:
        if isinstance(pause.value, dict) and "action_requests" in pause.value:
            calls = list(_calls_under_review(conversation, pause, state))
            stops += [call.propose().stop for call in calls if not call.is_decided]
            allowed = {
                c["action_name"]: c["allowed_decisions"] for c in pause.value["review_configs"]
            }
            values[pause.id] = {
                "decisions": [_decision(call, allowed[call.tool]) for call in calls]
            }
            continue
        question = _question(conversation, pause)
        if question["id"] in conversation.attempt.answers:
            values[pause.id] = conversation.attempt.answers[question["id"]]
            used.append(question["id"])
        else:
            stops.append(conversation.attempt.stopper.ask(question))
    if stops:
        raise stops[0].result()
    for id in used:
        conversation.save(_used(id), None)
    return values


def _question(conversation: Conversation, pause: Interrupt) -> dict[str, Json]:
    # A node that asks twice has the same interrupt id both times, and each needs its own answer.
    ids = (f"interrupt#{digest(pause.id, pause.value, number)}" for number in itertools.count())
    id = next(id for id in ids if _used(id) not in conversation.attempt.results)
    value = pause.value
    if isinstance(value, dict) and "text" in value and value.keys() <= {"text", "kind", "options"}:
        return {"id": id, **value}
    return {"id": id, "text": as_text(value)[:9000].strip() or "The agent waits for an answer."}


def _used(id: str) -> str:
    return f"Answer given ({id})"


def _calls_under_review(
    conversation: Conversation, pause: Interrupt, state: StateSnapshot
) -> Iterator[Call]:
    """LangChain's middleware names no call ids, so its requests are matched with the last reply."""
    requests = pause.value["action_requests"]
    messages = next(each for each in _conversations(state) if _asks_for(each, requests[0]))
    turn = turn_of(messages, None)
    seen, left = known_from(conversation, messages, turn), list(turn)
    may_edit = {
        c["action_name"] for c in pause.value["review_configs"] if "edit" in c["allowed_decisions"]
    }
    for request in requests:
        call = next(call for call in left if _is(call, request))
        left.remove(call)
        spec = conversation.spec(call.tool)
        if call.tool in may_edit:
            spec = replace(spec, editable=spec.editable or list(call.args))
        conversation.gate(call.id)
        yield conversation.prepare(call, spec, seen)


def _conversations(state: StateSnapshot) -> Iterator[Sequence[Any]]:
    """Those of paused sub-agents first."""
    for task in state.tasks:
        if isinstance(task.state, StateSnapshot):
            yield from _conversations(task.state)
    yield state.values.get("messages", [])


def _asks_for(messages: Sequence[Any], request: Json) -> bool:
    return any(_is(call, request) for call in turn_of(messages, None))


def _is(call: ToolCall, request: Json) -> bool:
    return bool((call.tool, call.args) == (request["name"], request["args"]))


def _decision(call: Call, allowed: list[str]) -> dict[str, Json]:
    """The guarded tool applies an edit or a denial itself, and tells the model of it."""
    if call.line.status == "denied" and "reject" in allowed:
        return {"type": "reject", "message": "A person denied this call. Do not try it again."}
    if "approve" in allowed:
        return {"type": "approve"}
    return {"type": "edit", "edited_action": {"name": call.tool, "args": call.args}}
