from typing import Annotated, Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import InjectedToolCallId
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, RetryPolicy, interrupt

from runhold_client.adapters.langgraph import guard, run_agent, stream_agent


class ScriptedModel(BaseChatModel):
    script: Any
    is_sub_agent: bool
    _llm_type = "scripted"

    def bind_tools(self, *tools, **options):
        return self

    def _generate(self, messages, *more, **options):
        said = self.script.reply([m.text for m in messages if m.type == "tool"], self.is_sub_agent)
        if isinstance(said, str):
            reply = AIMessage(said)
        else:
            reply = AIMessage("", tool_calls=[{"id": i, "name": n, "args": a} for i, n, a in said])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def build(script, is_sub_agent=False):
    def refund(txn: str, amount: float, why: str, call_id: Annotated[str, InjectedToolCallId]):
        """Refund a transaction."""
        receipt = script.refund(txn, amount)
        if script.get("command"):
            return Command(update={"messages": [ToolMessage(receipt, tool_call_id=call_id)]})
        return receipt

    def lookup(txn: str):
        """Look a transaction up."""
        return script.lookup(txn)

    def ask(txn: str):
        """Ask a person."""
        return interrupt("Which account?")

    def delegate(input: str):
        """Hand the job on."""
        return text_of(build(script, True).invoke({"messages": [("user", input)]}))

    model = ScriptedModel(script=script, is_sub_agent=is_sub_agent)
    tools = guard([refund, lookup, ask, delegate])
    if script.get("hang") == "time limit" or script.get("retried"):
        return by_hand(model, tools, script)
    middleware = [ToolRetryMiddleware(initial_delay=0)]
    if script.get("own_approval"):
        middleware.append(HumanInTheLoopMiddleware({"refund": True}))
    return create_agent(
        model, tools, middleware=middleware, interrupt_before=script.get("breakpoints")
    )


def by_hand(model, tools, script):
    """A graph that turns every error into a message, and whose tools' node fails once."""
    node, failures = ToolNode(tools, handle_tool_errors=True), [ConnectionError()]

    def run_tools(state):
        messages = node.invoke(state)
        if script.get("retried") and failures:
            raise failures.pop()
        return messages

    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", run_tools, retry_policy=RetryPolicy(initial_interval=0))
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile()


def start(run, script):
    if script.get("chunks"):
        options = {"tools": script.tools, "stream_mode": "values"}
        return list(stream_agent(run, build(script), "Settle", **options))[-1]
    return run_agent(run, build(script), "Settle", tools=script.tools)


def text_of(result):
    return result["messages"][-1].content


async def stream(run, script):
    chunks = stream_agent(run, build(script), "Settle", tools=script.tools, stream_mode="values")
    return text_of([chunk async for chunk in chunks][-1])
