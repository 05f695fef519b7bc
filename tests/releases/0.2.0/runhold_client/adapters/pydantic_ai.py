"""Pydantic AI under Runhold. A resume replays the saved replies, and so rebuilds the messages."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_ai import ApprovalRequired, CallDeferred, ModelRetry, RunContext, ToolReturn
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, ToolCallPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import DeferredToolRequests, DeferredToolResults, ToolDefinition

from runhold_client import AsyncRun, DidNotHappen, Run
from runhold_client.adapters.base import Conversation, Tool, ToolCall, as_text, savable
from runhold_client.calls import digest
from runhold_client.values import Json

Tools = Mapping[str, Tool] | None
# Saved as the result of a tool that began its work, and left its result to come from outside.
_DEFERRED = {"runhold": "deferred"}
_NOTHING_DONE = (ApprovalRequired, ModelRetry, ToolFailed, ToolFailedError, ToolRetryError)


def run_agent(
    run: Run | AsyncRun,
    agent: AbstractAgent[Any, Any],
    prompt: Any = None,
    *,
    tools: Tools = None,
    **options: Any,
) -> Any:
    """As `agent.run` with an AsyncRun, which you await, and as `agent.run_sync` with a Run."""

    async def run_it() -> Any:
        with Conversation(run, tools, [agent.name, prompt]) as conversation:
            result = await agent.run(prompt, **_recording(conversation, prompt, options))
            await conversation.stop_if_a_call_was_abandoned()
            return result

    return run_it() if isinstance(run, AsyncRun) else asyncio.run(run_it())


async def stream_agent(
    run: AsyncRun,
    agent: AbstractAgent[Any, Any],
    prompt: Any = None,
    *,
    tools: Tools = None,
    **options: Any,
) -> AsyncIterator[Any]:
    """The events of `agent.run_stream_events`. The last one holds the result."""
    with Conversation(run, tools, [agent.name, prompt]) as conversation:
        recording = _recording(conversation, prompt, options)
        async with agent.run_stream_events(prompt, **recording) as events:
            async for event in events:
                yield event


def _recording(conversation: Conversation, prompt: Any, options: dict[str, Any]) -> dict[str, Any]:
    conversation.say("User", as_text(prompt))
    return options | {"capabilities": [Recorder(conversation), *options.get("capabilities", ())]}


class Recorder(AbstractCapability[Any]):
    def __init__(self, conversation: Conversation) -> None:
        super().__init__()
        self.conversation = conversation

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: Any
    ) -> ModelResponse:
        parts = (p for message in request_context.messages for p in message.parts)
        answered = [part.tool_call_id for part in parts if part.part_kind == "tool-return"]
        reply: Any
        if saved := await self.conversation.saved_reply(answered):
            [reply] = ModelMessagesTypeAdapter.validate_python(saved)
        else:
            reply = await handler(request_context)
            saved = ModelMessagesTypeAdapter.dump_python([reply], mode="json")
            calls = [_call(part) for part in reply.tool_calls]
            await self.conversation.save_reply(saved, reply.text or "", calls)
        definitions = request_context.model_request_parameters.tool_defs
        for part in reply.tool_calls:
            if part.tool_name in definitions and definitions[part.tool_name].kind == "unapproved":
                self.conversation.gate(part.tool_call_id)
        return reply  # type: ignore[no-any-return]

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults:
        """Approving here only lets a call reach Runhold's gate, where it waits for a person."""
        for part in requests.approvals:
            self.conversation.gate(part.tool_call_id)
        questions = [
            {
                "id": f"{part.tool_name[:100]}#{digest(self.conversation.turn, part.tool_call_id)}",
                "text": f"What is the result of {part.tool_name} {as_text(_call(part).args)}?"[
                    :9000
                ],
            }
            for part in requests.calls
        ]
        answers = await self.conversation.ask(questions)
        results = {
            part.tool_call_id: answer for part, answer in zip(requests.calls, answers, strict=True)
        }
        return requests.build_results(calls=results, approve_all=True)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Any,
    ) -> Any:
        asked = _call(call)

        async def read() -> object:
            return _saved(await handler(args))

        if not self.conversation.is_recorded(asked):
            return await self.conversation.read(asked, read)

        async def execute(approved: Json, key: str) -> Json:
            try:
                given = args if approved == asked.args else _validated(ctx, call, approved)
            except ValidationError as error:
                raise DidNotHappen(f"The edited arguments do not fit the tool: {error}") from None
            try:
                return _saved(await handler(given))
            except CallDeferred:
                return _DEFERRED
            except _NOTHING_DONE as error:
                if _came_of_a_time_out(error):
                    raise
                raise DidNotHappen(str(error) or type(error).__name__) from error

        outcome = await self.conversation.call_async(asked, execute)
        if outcome.error and isinstance(outcome.error.__cause__, _NOTHING_DONE):
            raise outcome.error.__cause__
        if outcome.result == _DEFERRED:
            raise CallDeferred
        return outcome.for_model()


def _call(part: ToolCallPart) -> ToolCall:
    return ToolCall(part.tool_call_id, part.tool_name, part.args_as_dict())


def _saved(result: object) -> Json:
    return savable(result.return_value if isinstance(result, ToolReturn) else result)


def _validated(ctx: RunContext[Any], call: ToolCallPart, args: Json) -> Any:
    """Edited arguments are converted as the model's own were."""
    manager: Any = ctx.tool_manager
    validator = manager.tools[call.tool_name].args_validator
    return validator.validate_json(as_text(args), context=ctx.validation_context)


def _came_of_a_time_out(error: BaseException | None) -> bool:
    """Pydantic AI turns a tool's time-out into a retry, though the call may have gone through."""
    while error is not None and "timeout" not in type(error).__name__.lower():
        error = error.__cause__ or error.__context__
    return error is not None
