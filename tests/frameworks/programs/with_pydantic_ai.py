import json

from pydantic_ai import Agent, CallDeferred, ModelRetry, Tool, UsageLimits
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from runhold_client import AsyncRun
from runhold_client.adapters.base import as_text
from runhold_client.adapters.pydantic_ai import run_agent, stream_agent


def build(run, script, is_sub_agent=False):
    def reply(messages):
        parts = (part for message in messages for part in message.parts)
        results = [
            as_text(p.content) for p in parts if p.part_kind in ("tool-return", "retry-prompt")
        ]
        return script.reply(results, is_sub_agent)

    async def model(messages, info):
        said = reply(messages)
        if isinstance(said, str):
            return ModelResponse([TextPart(said)])
        return ModelResponse([ToolCallPart(tool, args, id) for id, tool, args in said])

    async def streaming_model(messages, info):
        said = reply(messages)
        if isinstance(said, str):
            yield said
        else:
            calls = (
                DeltaToolCall(tool, json.dumps(args), tool_call_id=id) for id, tool, args in said
            )
            yield dict(enumerate(calls))

    refusals = [ModelRetry("An error: the bank is busy.")] if script.get("retried") else []

    def refund(txn: str, amount: float, why: str):
        if refusals:
            raise refusals.pop()
        return script.refund(txn, amount)

    def lookup(txn: str):
        return script.lookup(txn)

    def ask(txn: str):
        raise CallDeferred

    async def delegate(input: str):
        inner = build(run, script, is_sub_agent=True)
        return (await run_agent(AsyncRun(run._attempt), inner, input, tools=script.tools)).output

    timeout = 0.3 if script.get("hang") == "time limit" else None
    refunding = Tool(refund, requires_approval=bool(script.get("own_approval")), timeout=timeout)
    tools = [refunding, lookup, ask, delegate]
    return Agent(FunctionModel(model, stream_function=streaming_model), tools=tools, retries=3)


def start(run, script):
    return run_agent(
        run,
        build(run, script),
        "Settle",
        tools=script.tools,
        usage_limits=UsageLimits(request_limit=None),
    )


def text_of(result):
    return result.output


async def stream(run, script):
    events = [
        each async for each in stream_agent(run, build(run, script), "Settle", tools=script.tools)
    ]
    return events[-1].result.output
