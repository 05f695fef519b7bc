"""The OpenAI Agents SDK under Runhold. A resume replays the saved replies.

A tool made with `as_tool` keeps its own reference to its agent, so agents are not copied. Each is
fitted once with wrappers that do nothing outside `run_agent`.
"""

import asyncio
import copy
import inspect
import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    ItemHelpers,
    Model,
    ModelBehaviorError,
    ModelProvider,
    ModelResponse,
    RunConfig,
    Runner,
    Usage,
)
from agents.items import TResponseOutputItem
from agents.tool import set_function_tool_failure_error_function
from agents.tool_context import ToolContext
from openai.types.responses import Response, ResponseCompletedEvent
from pydantic import TypeAdapter

from runhold_client import AsyncRun, DidNotHappen, Run, RunholdError
from runhold_client.adapters.base import Conversation, Tool, ToolCall, as_text, current, savable
from runhold_client.calls import digest
from runhold_client.values import Json

Tools = Mapping[str, Tool] | None
_OUTPUT: TypeAdapter[list[TResponseOutputItem]] = TypeAdapter(list[TResponseOutputItem])
# These run on this machine without being function tools, so a replay would run them again.
_LOCAL = ("ApplyPatchTool", "ComputerTool", "CustomTool", "LocalShellTool", "ShellTool")


def run_agent(
    run: Run | AsyncRun, agent: Agent[Any], prompt: Any, *, tools: Tools = None, **options: Any
) -> Any:
    """As `Runner.run` with an AsyncRun, which you await, and as `Runner.run_sync` with a Run."""

    async def run_it() -> Any:
        with Conversation(run, tools, [agent.name, prompt]) as conversation:
            recording, going_on = _recording(conversation, agent, prompt, options), prompt
            while True:
                result = await Runner.run(agent, going_on, **recording)
                await conversation.stop_if_a_call_was_abandoned()
                if not result.interruptions:
                    return result
                going_on = await _answered(conversation, result)

    return run_it() if isinstance(run, AsyncRun) else asyncio.run(run_it())


async def stream_agent(
    run: AsyncRun, agent: Agent[Any], prompt: Any, *, tools: Tools = None, **options: Any
) -> AsyncIterator[Any]:
    """The events of `Runner.run_streamed`, and last its result."""
    with Conversation(run, tools, [agent.name, prompt]) as conversation:
        recording, going_on = _recording(conversation, agent, prompt, options), prompt
        while True:
            result = Runner.run_streamed(agent, going_on, **recording)
            async for event in result.stream_events():
                yield event
            if not result.interruptions:
                break
            going_on = await _answered(conversation, result)
    yield result


def _recording(
    conversation: Conversation, agent: Agent[Any], prompt: Any, options: dict[str, Any]
) -> dict[str, Any]:
    conversation.say("User", as_text(prompt))
    _fit(agent)
    config = options.get("run_config") or RunConfig()
    config = RunConfig(**config) if isinstance(config, dict) else config
    provider = _RecordedProvider(config.model_provider)
    return options | {
        "run_config": replace(config, model=_recorded(config.model), model_provider=provider)
    }


async def _answered(conversation: Conversation, result: Any) -> Any:
    """The pauses that are left are those of hosted tools, such as a hosted MCP server's."""
    pauses, state = result.interruptions, result.to_state()
    questions = [
        {
            "id": f"allow#{digest(conversation.turn, pause.call_id, pause.name, pause.arguments)}",
            "text": f"Allow {pause.name} {pause.arguments or ''}?"[:9000],
            "kind": "yes_no",
        }
        for pause in pauses
    ]
    for pause, allowed in zip(pauses, await conversation.ask(questions), strict=True):
        (state.approve if allowed else state.reject)(pause)
    return state


def _fit(agent: Any) -> Any:
    agent.model = _recorded(agent.model)
    if "get_all_tools" in vars(agent):
        return agent
    agent.get_all_tools = partial(_guarded_tools, agent)
    return agent


async def _guarded_tools(agent: Any, context: Any) -> list[Any]:
    """The SDK asks for these before each model request, MCP servers' tools included."""
    tools = await type(agent).get_all_tools(agent, context)
    conversation = current()
    if conversation is None:
        return list(tools)
    for handoff in agent.handoffs:
        if not isinstance(handoff, Handoff):
            _fit(handoff)
        elif getattr(handoff.on_invoke_handoff, "func", None) is not _hand_off:
            handoff.on_invoke_handoff = partial(_hand_off, handoff.on_invoke_handoff)
    for tool in tools:
        if type(tool).__name__ in _LOCAL and not conversation.spec(tool.name).read_only:
            cure = "Make it a function tool, or list it as Tool(read_only=True)."
            raise RunholdError(f"Runhold cannot record the tool {tool.name!r}. {cure}")
    return [_guarded(tool) if isinstance(tool, FunctionTool) else tool for tool in tools]


async def _hand_off(original: Any, *arguments: Any) -> Any:
    return _fit(await original(*arguments))


def _guarded(tool: FunctionTool) -> FunctionTool:
    """Approval and the time limit move inside, where a person and the ledger can see them."""
    guarded = copy.copy(tool)
    guarded.needs_approval, guarded.timeout_seconds = False, None
    guarded.on_invoke_tool = partial(_invoke, tool)
    return guarded


async def _invoke(tool: FunctionTool, context: ToolContext[Any], arguments: str) -> Any:
    conversation = current()
    assert conversation is not None
    call = ToolCall(context.tool_call_id, tool.name, _parsed(arguments))
    if await _needs_approval(tool, context, call):
        conversation.gate(call.id)
    is_agent = tool._agent_instance is not None
    if is_agent:
        _fit(tool._agent_instance)
        # The sub-agent's own tools are the effects.
        conversation.tools.setdefault(tool.name, Tool(read_only=True))

    async def invoke(its_tool: FunctionTool, text: str) -> Any:
        async with asyncio.timeout(tool.timeout_seconds):
            if not is_agent:
                return savable(await its_tool.on_invoke_tool(context, text))
            with conversation.sub_agent([tool.name, text]):
                return savable(await its_tool.on_invoke_tool(context, text))

    async def read() -> Any:
        try:
            return await invoke(tool, arguments)
        except TimeoutError:
            return f"The tool {tool.name} timed out."

    if not conversation.is_recorded(call):
        return await conversation.read(call, read)

    async def execute(approved: Json, key: str) -> Any:
        raising = set_function_tool_failure_error_function(copy.copy(tool), None)
        try:
            return await invoke(
                raising, arguments if approved == call.args else json.dumps(approved)
            )
        except ModelBehaviorError as error:
            if not str(error).startswith(f"Invalid JSON input for tool {tool.name}"):
                raise
            raise DidNotHappen(str(error)) from error

    return (await conversation.call_async(call, execute)).for_model()


async def _needs_approval(tool: FunctionTool, context: ToolContext[Any], call: ToolCall) -> bool:
    if not callable(tool.needs_approval):
        return tool.needs_approval
    needed = tool.needs_approval(context, call.args, call.id)
    return bool(await needed if inspect.isawaitable(needed) else needed)


def _parsed(arguments: str) -> dict[str, Json]:
    try:
        parsed = json.loads(arguments or "{}", parse_constant=str)
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"unreadable_arguments": arguments}


def _recorded(model: Any) -> Any:
    is_plain = isinstance(model, Model) and not isinstance(model, _RecordedModel)
    return _RecordedModel(model) if is_plain else model


class _RecordedProvider(ModelProvider):
    def __init__(self, provider: ModelProvider) -> None:
        self.provider = provider

    def get_model(self, model_name: str | None) -> Model:
        model: Model = _recorded(self.provider.get_model(model_name))
        return model


class _RecordedModel(Model):
    def __init__(self, model: Model) -> None:
        self._model = model
        # Every other method is the model's own, the base class's defaults included.
        for name, _ in inspect.getmembers(Model, inspect.isfunction):
            if name not in Model.__abstractmethods__:
                setattr(self, name, getattr(model, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_model"), name)

    async def get_response(self, *arguments: Any, **options: Any) -> ModelResponse:
        conversation = current()
        if conversation and (
            saved := await conversation.saved_reply(_with_results(arguments, options))
        ):
            return ModelResponse(_OUTPUT.validate_python(saved["output"]), Usage(), saved["id"])
        reply = await self._model.get_response(*arguments, **options)
        if conversation:
            await _save(conversation, reply.output, reply.response_id)
        return reply

    async def stream_response(self, *arguments: Any, **options: Any) -> AsyncIterator[Any]:
        conversation = current()
        if conversation and (
            saved := await conversation.saved_reply(_with_results(arguments, options))
        ):
            output = _OUTPUT.validate_python(saved["output"])
            reply = Response.model_construct(id=saved["id"], output=output, usage=None)
            yield ResponseCompletedEvent(
                type="response.completed", response=reply, sequence_number=0
            )
            return
        async for event in self._model.stream_response(*arguments, **options):
            if conversation and isinstance(event, ResponseCompletedEvent):
                await _save(conversation, event.response.output, event.response.id)
            yield event


def _with_results(arguments: tuple[Any, ...], options: dict[str, Any]) -> list[str]:
    items = options["input"] if "input" in options else arguments[1]
    results = (item for item in items if isinstance(item, dict))
    return [item["call_id"] for item in results if item.get("type") == "function_call_output"]


async def _save(conversation: Conversation, output: list[Any], id: str | None) -> None:
    requests = (item for item in output if item.type == "function_call")
    calls = [ToolCall(item.call_id, item.name, _parsed(item.arguments)) for item in requests]
    text = " ".join(filter(None, map(ItemHelpers.extract_last_text, output)))
    saved = {
        "id": id,
        "output": [item.model_dump(mode="json", exclude_unset=True) for item in output],
    }
    await conversation.save_reply(saved, text, calls)
