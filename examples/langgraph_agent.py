"""A LangGraph agent under Runhold. Run it, approve at the link that it prints, and run it again."""

from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from runhold_client import RunHeld, Runhold, Tool, idempotency_key
from runhold_client.adapters.langgraph import guard, run_agent


def refund(txn: str, amount: float) -> str:
    """Refund a transaction."""
    print(f"Paying {amount} for {txn}, with the key {idempotency_key()}")
    return "Refunded"


class ScriptedModel(BaseChatModel):
    """Stands in for a real model, so that this needs no key."""

    _llm_type = "scripted"

    def bind_tools(self, *tools: Any, **options: Any) -> Any:
        return self

    def _generate(self, messages: list[BaseMessage], *more: Any, **options: Any) -> ChatResult:
        call = {"id": "call-1", "name": "refund", "args": {"txn": "t1", "amount": 400}}
        reply = AIMessage("Settled.") if len(messages) > 1 else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


agent = create_agent(ScriptedModel(), guard([refund]))
tools = {"refund": Tool(identity=["txn"], approve=True, editable=["amount"])}
try:
    with Runhold().run(key="example-langgraph", goal="Settle dispute 4711") as run:
        print(run_agent(run, agent, "Settle dispute 4711", tools=tools)["messages"][-1].content)
except RunHeld as held:
    print(held)
