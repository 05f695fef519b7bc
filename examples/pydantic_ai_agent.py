"""Pydantic AI under Runhold. Run this, approve at the link that it prints, and run it again."""

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from runhold_client import RunHeld, Runhold, Tool, idempotency_key
from runhold_client.adapters.pydantic_ai import run_agent


def refund(txn: str, amount: float) -> str:
    """Refund a transaction."""
    print(f"Paying {amount} for {txn}, with the key {idempotency_key()}")
    return "Refunded"


def scripted_model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    """Stands in for a real model, so that this needs no key."""
    call = ToolCallPart("refund", {"txn": "t1", "amount": 400})
    return ModelResponse([TextPart("Settled.") if len(messages) > 1 else call])


agent = Agent(FunctionModel(scripted_model), tools=[refund])
tools = {"refund": Tool(identity=["txn"], approve=True, editable=["amount"])}
try:
    with Runhold().run(key="example-pydantic_ai", goal="Settle dispute 4711") as run:
        print(run_agent(run, agent, "Settle dispute 4711", tools=tools).output)
except RunHeld as held:
    print(held)
