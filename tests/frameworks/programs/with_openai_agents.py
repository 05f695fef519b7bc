import asyncio
import json

from agents import Agent, HostedMCPTool, Model, ModelResponse, Usage, function_tool, handoff
from openai.types import responses
from openai.types.responses.response_output_item import McpApprovalRequest

from runhold_client.adapters.openai_agents import run_agent, stream_agent


class ScriptedModel(Model):
    def __init__(self, script, is_sub_agent):
        self.script, self.is_sub_agent = script, is_sub_agent

    def say(self, items):
        outputs = [item for item in items if item.get("type") == "function_call_output"]
        results = [str(item["output"]) for item in outputs if item["call_id"] != "hand-off"]
        return self.script.reply(results, self.is_sub_agent)

    def output(self, items):
        said = self.say(items)
        if isinstance(said, str):
            text = responses.ResponseOutputText(type="output_text", text=said, annotations=[])
            message = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
            return [responses.ResponseOutputMessage(**message, content=[text])]
        return [
            responses.ResponseFunctionToolCall(
                type="function_call", call_id=id, name=tool, arguments=json.dumps(args)
            )
            for id, tool, args in said
        ]

    async def get_response(self, system_instructions, input, *more, **options):
        return ModelResponse(self.output(input), Usage(), None)

    async def stream_response(self, system_instructions, input, *more, **options):
        reply = responses.Response.model_construct(id="r", output=self.output(input), usage=None)
        yield responses.ResponseCompletedEvent(
            type="response.completed", response=reply, sequence_number=0
        )


class TriageModel(ScriptedModel):
    def say(self, items):
        return [("hand-off", "transfer_to_disputes", {})]


class HostedToolModel(ScriptedModel):
    def say(self, items):
        return f"Allowed: {items[-1]['approve']}"

    def output(self, items):
        if items[-1].get("type") == "mcp_approval_response":
            return super().output(items)
        call = {"id": "wire-1", "server_label": "bank", "name": "wire", "arguments": "{}"}
        return [McpApprovalRequest(type="mcp_approval_request", **call)]


def build(script, is_sub_agent=False):
    timeout = 0.3 if script.get("hang") == "time limit" else None

    @function_tool(needs_approval=bool(script.get("own_approval")), timeout=timeout)
    async def refund(txn: str, amount: float, why: str):
        return await asyncio.to_thread(script.refund, txn, amount)

    @function_tool
    def lookup(txn: str):
        return script.lookup(txn)

    tools = [refund, lookup]
    if script.get("sub_agent") and not is_sub_agent:
        tools = [build(script, is_sub_agent=True).as_tool("delegate", "Hand the job on")]
        del script.tools["delegate"]
    agent = Agent(name="disputes", model=ScriptedModel(script, is_sub_agent), tools=tools)
    if script.get("hosted_tool"):
        hosted = HostedMCPTool(
            {"type": "mcp", "server_label": "bank", "require_approval": "always"}
        )
        return agent.clone(model=HostedToolModel(script, False), tools=[hosted])
    if script.get("hand_off"):
        target = handoff(agent) if script.get("hand_off") == "wrapped" else agent
        return Agent(name="triage", model=TriageModel(script, False), handoffs=[target])
    return agent


def start(run, script):
    return run_agent(run, build(script), "Settle", tools=script.tools, max_turns=None)


def text_of(result):
    return result.final_output


async def stream(run, script):
    events = [each async for each in stream_agent(run, build(script), "Settle", tools=script.tools)]
    return events[-1].final_output
