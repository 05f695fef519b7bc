"""OpenAI Agents under Runhold. Run this, approve at the link that it prints, and run it again."""

from typing import Any

from agents import Agent, Model, ModelResponse, Usage, function_tool, set_tracing_disabled
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

from runhold_client import RunHeld, Runhold, Tool, idempotency_key
from runhold_client.adapters.openai_agents import run_agent


@function_tool
def refund(txn: str, amount: float) -> str:
    """Refund a transaction."""
    print(f"Paying {amount} for {txn}, with the key {idempotency_key()}")
    return "Refunded"


class ScriptedModel(Model):
    """Stands in for a real model, so that this needs no key."""

    async def get_response(
        self, system_instructions: Any, input: Any, *more: Any, **options: Any
    ) -> ModelResponse:
        text = ResponseOutputText(type="output_text", text="Settled.", annotations=[])
        answer = ResponseOutputMessage(
            id="m1", type="message", role="assistant", status="completed", content=[text]
        )
        arguments = '{"txn": "t1", "amount": 400}'
        call = ResponseFunctionToolCall(
            type="function_call", call_id="c1", name="refund", arguments=arguments
        )
        return ModelResponse([answer if len(input) > 1 else call], Usage(), None)

    def stream_response(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError


set_tracing_disabled(True)
agent = Agent(name="disputes", model=ScriptedModel(), tools=[refund])
tools = {"refund": Tool(identity=["txn"], approve=True, editable=["amount"])}
try:
    with Runhold().run(key="example-openai_agents", goal="Settle dispute 4711") as run:
        print(run_agent(run, agent, "Settle dispute 4711", tools=tools).final_output)
except RunHeld as held:
    print(held)
