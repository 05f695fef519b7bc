"""LangGraph under Runhold. The graph has no checkpointer, and its tools went through `guard`."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command

from runhold_client import AsyncRun, Run, RunholdError
from runhold_client.adapters.base import TURNS_SHOWN, Conversation, Tool, as_text
from runhold_client.adapters.langgraph_pauses import resume_values
from runhold_client.adapters.langgraph_saver import RunholdSaver
from runhold_client.adapters.langgraph_tools import guard, is_guarded
from runhold_client.async_effects import in_own_thread

__all__ = ["RunholdSaver", "guard", "run_agent", "stream_agent"]

Tools = Mapping[str, Tool] | None
Graph = Pregel[Any, Any, Any, Any]
# A held call keeps its thread until the stop is sent, and a turn's calls must all get there.
THREADS = 64


def run_agent(
    run: Run | AsyncRun, agent: Graph, input: Any, *, tools: Tools = None, **options: Any
) -> Any:
    """As `invoke` with a Run, and as `ainvoke` with an AsyncRun. Text is a user's message."""
    if isinstance(run, AsyncRun):
        return _run_async(run, agent, input, tools, options)
    with _Execution(run, agent, input, tools, options) as execution:
        while True:
            result = execution.graph.invoke(execution.input, **execution.options)
            if not execution.resume():
                return result


async def _run_async(
    run: AsyncRun, agent: Graph, input: Any, tools: Tools, options: dict[str, Any]
) -> Any:
    with await asyncio.to_thread(_Execution, run, agent, input, tools, options) as execution:
        while True:
            result = await execution.graph.ainvoke(execution.input, **execution.options)
            await execution.stop_if_a_call_was_abandoned()
            if not await in_own_thread(execution.resume):
                return result


def stream_agent(
    run: Run | AsyncRun, agent: Graph, input: Any, *, tools: Tools = None, **options: Any
) -> Any:
    """As `stream` with a Run, and as `astream` with an AsyncRun."""

    def chunks() -> Iterator[Any]:
        with _Execution(run, agent, input, tools, options) as execution:
            yield from execution.graph.stream(execution.input, **execution.options)
            while execution.resume():
                yield from execution.graph.stream(execution.input, **execution.options)

    async def chunks_async() -> AsyncIterator[Any]:
        with await asyncio.to_thread(_Execution, run, agent, input, tools, options) as execution:
            while True:
                async for chunk in execution.graph.astream(execution.input, **execution.options):
                    yield chunk
                if not await in_own_thread(execution.resume):
                    return

    return chunks_async() if isinstance(run, AsyncRun) else chunks()


class _Execution(Conversation):
    """One graph on one thread, from its start or from where an earlier attempt left it."""

    def __init__(
        self, run: Run | AsyncRun, agent: Graph, input: Any, tools: Tools, options: dict[str, Any]
    ) -> None:
        super().__init__(run, tools, [agent.name, input])
        _require_fit(agent, self)
        saver = _NotingSaver(self)
        self.graph = agent.copy({"checkpointer": saver})
        config: dict[str, Any] = {"max_concurrency": THREADS, **(options.get("config") or {})}
        config["configurable"] = {**config.get("configurable", {}), "thread_id": self.id}
        self.options: dict[str, Any] = options | {"config": config, "durability": "sync"}
        self._thread: RunnableConfig = {"configurable": {"thread_id": self.id}}
        self.input = {"messages": [("user", input)]} if isinstance(input, str) else input
        if saver.get_tuple(self._thread):
            self.input = None

    def resume(self) -> bool:
        """False if the graph has ended. If it waits for a person, so does the run."""
        self.require_hold()
        state = self.graph.get_state(self._thread, subgraphs=True)
        if state.interrupts:
            self.input = Command(resume=resume_values(self, state))
        elif state.next:
            # A breakpoint, from `interrupt_before` or `interrupt_after`.
            id = f"breakpoint#{state.config['configurable']['checkpoint_id']}"
            question = f"The graph paused before {', '.join(state.next)}. Go on?"
            if id not in self.attempt.answers:
                raise self.attempt.ask(id, question, "choice", ["Go on"]).result()
            self.input = None
        return bool(state.interrupts or state.next)


class _NotingSaver(RunholdSaver):
    """Also puts the conversation's last turns into the run's note."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__(conversation.run, self._save_or_stop)
        self._conversation = conversation

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        messages = checkpoint["channel_values"].get("messages")
        with self._lock:
            if "messages" in new_versions and isinstance(messages, list):
                self._note(messages[-TURNS_SHOWN:])
            return super().put(config, checkpoint, metadata, new_versions)

    def _note(self, messages: list[Any]) -> None:
        self._conversation.forget_turns()
        for message in messages:
            if isinstance(message, BaseMessage):
                speaker = {"human": "User", "ai": "Model"}.get(message.type, message.name)
                calls = [
                    f"→ {c['name']} {as_text(c['args'])}"
                    for c in getattr(message, "tool_calls", [])
                ]
                self._conversation.say(speaker or message.type, " ".join([message.text, *calls]))

    def _save_or_stop(self, step: str, record: Any) -> None:
        """What a graph made of a hold or of an abandoned call must never be saved as its result."""
        self._conversation.stop_if_abandoned()
        self._conversation.require_hold()
        self._conversation.save(step, record)


def _require_fit(agent: Graph, conversation: Conversation) -> None:
    if agent.checkpointer:
        raise RunholdError("Compile the graph with no checkpointer: Runhold keeps its state.")
    for graph in (agent, *(inner for _, inner in agent.get_subgraphs(recurse=True))):
        for node in getattr(graph, "nodes", {}).values():
            tools = node.bound.tools_by_name if isinstance(node.bound, ToolNode) else {}
            for name, tool in tools.items():
                if not (is_guarded(tool) or conversation.spec(name).read_only):
                    raise RunholdError(
                        f"The tool {name!r} is not recorded. Pass it through guard()."
                    )
