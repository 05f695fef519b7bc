"""LangChain tools whose calls go through Runhold."""

import base64
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_tool
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command
from pydantic import ValidationError

from runhold_client import DidNotHappen
from runhold_client.adapters.base import Conversation, Outcome, ToolCall, as_text, current, savable
from runhold_client.calls import digest
from runhold_client.values import Json

# In a tool message's metadata: the effects that it tells the model of.
EFFECTS = "runhold_effects"
_COMMAND = "langgraph_command"


def guard(tools: Sequence[BaseTool | Callable[..., Any]]) -> list[BaseTool]:
    """Copies of the tools that, inside `run_agent`, are recorded. Elsewhere they are unchanged."""
    return [_guarded(each if isinstance(each, BaseTool) else as_tool(each)) for each in tools]


def is_guarded(tool: BaseTool) -> bool:
    return isinstance(tool, _Guard)


class _Guard:
    """Mixed into a tool's own class, so that its schema and injected arguments stay as they are."""

    def invoke(self: Any, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        use = _Use.of(self, input, config)
        if use is None:
            return super().invoke(input, config, **options)  # type: ignore[misc]

        def execute(approved: Json, key: str) -> Json:
            given = use.input_with(approved)
            with use.pausing_is_no_effect():
                return use.saved(use.raising.invoke(given, config, **options))

        return use.message(use.conversation.call(use.call, execute, use.seen))

    async def ainvoke(
        self: Any, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Any:
        use = _Use.of(self, input, config)
        if use is None:
            return await super().ainvoke(input, config, **options)  # type: ignore[misc]

        async def execute(approved: Json, key: str) -> Json:
            given = use.input_with(approved)
            with use.pausing_is_no_effect():
                return use.saved(await use.raising.ainvoke(given, config, **options))

        return use.message(await use.conversation.call_async(use.call, execute, use.seen))


def _guarded(tool: BaseTool) -> BaseTool:
    if is_guarded(tool):
        return tool
    guarded = tool.model_copy()
    guarded.__class__ = type(type(tool).__name__, (_Guard, type(tool)), {"__module__": __name__})
    return guarded


@dataclass
class _Use:
    """One call of a guarded tool."""

    conversation: Conversation
    tool: BaseTool
    input: Any
    call: ToolCall
    seen: set[str]
    is_from_a_model: bool

    @classmethod
    def of(cls, tool: BaseTool, input: Any, config: RunnableConfig | None) -> "_Use | None":
        conversation = current()
        if conversation is None:
            return None
        task = ensure_config(config).get("configurable", {})
        is_from_a_model = isinstance(input, dict) and input.get("type") == "tool_call"
        args = input["args"] if is_from_a_model else input
        # Injected arguments, such as the state, are not the model's and are not recorded.
        own = (
            {k: v for k, v in args.items() if k in tool.args}
            if isinstance(args, dict)
            else {"input": args}
        )
        call = ToolCall(
            input["id"] if is_from_a_model else digest(own),
            tool.name,
            own,
            task.get("checkpoint_ns", "-"),
        )
        seen = conversation.attempt.ledger.seen
        if is_from_a_model:
            messages = _messages(task)
            turn = turn_of(messages, call.id)
            call = next((each for each in turn if each.id == call.id), call)
            seen = known_from(conversation, messages, turn or [call])
            conversation.expect(turn, seen)
        if not conversation.is_recorded(call):
            return None
        return cls(conversation, tool, input, call, seen, is_from_a_model)

    @property
    def raising(self) -> BaseTool:
        """The tool itself, without the handling that would turn an unknown outcome into text."""
        plain = self.tool.model_copy(
            update={"handle_tool_error": False, "handle_validation_error": False}
        )
        plain.__class__ = type(self.tool).__bases__[1]
        return plain

    def input_with(self, approved: Json) -> Any:
        if not isinstance(self.input, dict):
            return self.input
        args = (self.input["args"] if self.is_from_a_model else self.input) | approved
        try:
            schema = self.tool.tool_call_schema
            if hasattr(schema, "model_validate"):
                schema.model_validate(approved)
        except ValidationError as error:
            raise DidNotHappen(f"The arguments do not fit the tool: {error}") from None
        return self.input | {"args": args} if self.is_from_a_model else args

    @contextmanager
    def pausing_is_no_effect(self) -> Iterator[None]:
        """LangGraph runs a tool again from its start after an interrupt, by its own rule."""
        try:
            yield
        except GraphBubbleUp as pause:
            raise DidNotHappen("The tool paused for a person before it acted.") from pause

    def saved(self, result: object) -> Json:
        if isinstance(result, Command):
            kind, data = JsonPlusSerializer().dumps_typed(result)
            return {_COMMAND: [kind, base64.b64encode(data).decode()]}
        if isinstance(result, ToolMessage):
            return None if result.content == "null" else savable(result.content)
        return savable(result)

    def message(self, outcome: Outcome) -> Any:
        if outcome.error and isinstance(outcome.error.__cause__, GraphBubbleUp):
            raise outcome.error.__cause__
        if not self.is_from_a_model:
            return outcome.value()
        if isinstance(outcome.result, dict) and _COMMAND in outcome.result:
            kind, data = outcome.result[_COMMAND]
            return JsonPlusSerializer().loads_typed((kind, base64.b64decode(data)))
        told = outcome.for_model()
        return ToolMessage(
            told if isinstance(told, list) else as_text(told),
            name=self.call.tool,
            tool_call_id=self.call.id,
            status="error" if outcome.status == "failed" else "success",
            response_metadata={EFFECTS: [outcome.name]},
        )


def turn_of(messages: Sequence[Any], call_id: str | None) -> list[ToolCall]:
    """The calls of the reply that made this call or, with None, of the latest reply."""
    for position in reversed(range(len(messages))):
        reply = messages[position]
        if not isinstance(reply, AIMessage):
            continue
        ids = [call["id"] for call in reply.tool_calls]
        if call_id is None or call_id in ids:
            turn = digest(reply.id, ids, position)
            return [ToolCall(c["id"] or "", c["name"], c["args"], turn) for c in reply.tool_calls]
    return []


def known_from(
    conversation: Conversation, messages: Sequence[Any], turn: list[ToolCall]
) -> set[str]:
    """The effects that these messages tell of. The calls of one turn share one set."""
    seen = conversation.seen_in_turn(turn)
    for message in messages:
        if isinstance(message, ToolMessage):
            seen.update(message.response_metadata.get(EFFECTS, []))
    return seen


def _messages(task: dict[str, Any]) -> Sequence[Any]:
    """The state's messages, read as LangGraph's own ToolNode reads them."""
    if read := task.get("__pregel_read"):
        with suppress(KeyError):
            return read("messages", False) or []
    return []
