"""Passes every MCP message between a host and a server, and records the calls of tools that act."""

import asyncio
import json
import os
import re
import secrets
import signal
from argparse import Namespace
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from runhold_client.calls import Call, Outcome, Tool
from runhold_client.cli.gateway.hosted_run import HostedRun
from runhold_client.errors import DidNotHappen, RunClosed, RunHeld, RunholdError
from runhold_client.polling import PollTimer

Message = dict[str, Any]

# Seconds for which a call that was cancelled may still report how it ended.
GRACE = 3
# JSON-RPC's errors for a request that the server could not even start on.
NOT_STARTED = (-32700, -32600, -32601, -32602)


def serve(options: Namespace) -> int:
    asyncio.run(_serve(options, HostedRun(options)))
    return 0


async def _serve(options: Namespace, run: HostedRun) -> None:
    # The server gets the host's environment, but not the agent's token.
    environment = {name: value for name, value in os.environ.items() if name != "RUNHOLD_TOKEN"}
    program, *arguments = options.command
    server = StdioServerParameters(command=program, args=arguments, env=environment)
    async with (
        stdio_client(server) as (from_server, to_server),
        stdio_server() as (from_host, to_host),
    ):
        gateway = Gateway(options, run, to_host, to_server)
        relays = [
            asyncio.create_task(_relay(from_host, gateway.from_host)),
            asyncio.create_task(_relay(from_server, gateway.from_server)),
        ]
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, relays[0].cancel)
        await gateway.recover()
        await asyncio.wait(relays, return_when=asyncio.FIRST_COMPLETED)
        await gateway.close()
        # The thread that reads standard input cannot be ended, and the server sees its own close.
        os._exit(1 if relays[1].done() else 0)


async def _relay(stream: Any, take: Any) -> None:
    async for item in stream:
        if not isinstance(item, Exception):
            await take(item.message.model_dump(by_alias=True, mode="json", exclude_unset=True))


class Gateway:
    def __init__(self, options: Namespace, run: HostedRun, to_host: Any, to_server: Any) -> None:
        self.options, self.run, self.to_host, self.to_server = options, run, to_host, to_server
        # Whether the server marks each tool as read-only.
        self.read_only: dict[str, bool] = {}
        self._replies: dict[object, asyncio.Future[Message]] = {}
        self._calls: dict[object, asyncio.Task[None]] = {}
        # The effect of each call that is under way.
        self._names: dict[object, str] = {}
        self._cancelled: set[object] = set()
        self._one_claim = asyncio.Lock()

    async def recover(self) -> None:
        async with self._one_claim:
            with suppress(RunholdError):
                await asyncio.to_thread(self.run.recover)

    async def from_host(self, message: Message) -> None:
        if message.get("method") == "tools/call" and "id" in message:
            self._calls[message["id"]] = asyncio.create_task(self._answer(message))
            return
        if message.get("method") == "notifications/cancelled":
            self._cancel(message.get("params", {}).get("requestId"))
        await _send(self.to_server, message)

    async def from_server(self, message: Message) -> None:
        if message.get("method") == "notifications/tools/list_changed":
            self.read_only = {}
        if "method" not in message and (reply := self._replies.pop(message.get("id"), None)):
            if not reply.done():
                reply.set_result(message)
            return
        await _send(self.to_host, message)

    async def close(self) -> None:
        for id in list(self._calls):
            self._cancel(id)
        await asyncio.gather(*self._calls.values(), return_exceptions=True)
        await asyncio.to_thread(self.run.close)

    def _cancel(self, id: object) -> None:
        """A server need not answer a cancelled call, and then nobody knows whether it acted."""

        def give_up() -> None:
            reply = self._replies.get(id)
            if reply and not reply.done():
                reply.set_exception(TimeoutError("The call was cancelled, and never answered."))

        if id in self._calls:
            self._cancelled.add(id)
            asyncio.get_running_loop().call_later(GRACE, give_up)

    async def _ask(self, request: Message) -> Message:
        reply = self._replies[request["id"]] = asyncio.Future[Message]()
        await _send(self.to_server, request)
        return await reply

    async def _answer(self, request: Message) -> None:
        id = request["id"]
        try:
            if await self._is_read_only(request):
                if id not in self._cancelled:
                    await _send(self.to_server, request)
                return
            reply = await self._recorded(request)
            if id not in self._cancelled:
                await _send(self.to_host, {"jsonrpc": "2.0", "id": id, **reply})
        finally:
            del self._calls[id]
            self._cancelled.discard(id)

    async def _is_read_only(self, request: Message) -> bool:
        given, cursor = request.get("params", {}), dict[str, str]()
        tool = given.get("name", "")
        while tool not in self.read_only:
            own = {
                name: value
                for name, value in given.get("_meta", {}).items()
                if name != "progressToken"
            }
            listing = {
                "jsonrpc": "2.0",
                "id": f"runhold-{secrets.token_hex(8)}",
                "method": "tools/list",
            }
            page = (await self._ask(listing | {"params": {"_meta": own, **cursor}})).get(
                "result", {}
            )
            for each in page.get("tools", []):
                self.read_only[each["name"]] = (each.get("annotations") or {}).get(
                    "readOnlyHint"
                ) is True
            if not page.get("nextCursor"):
                break
            cursor = {"cursor": page["nextCursor"]}
        if _is_named(tool, self.options.approve):
            return False
        return self.read_only.get(tool, False) or _is_named(tool, self.options.read_only)

    async def _recorded(self, request: Message) -> Message:
        timer = PollTimer(self.options.wait)
        while True:
            try:
                return await self._call(request)
            except RunClosed as closed:
                return _refusal(
                    f"This call was not made. {closed} The user must restart this server."
                )
            except RunHeld:
                pause = timer.next_pause()
            except RunholdError as error:
                return _refusal(f"Runhold could not record this call. Do not repeat it. {error}")
            if not pause or request["id"] in self._cancelled:
                try:
                    return _refusal(await asyncio.to_thread(self.run.why_held))
                except RunholdError as error:
                    return _refusal(f"Runhold holds this call. {error}")
            await asyncio.sleep(pause)

    async def _call(self, request: Message) -> Message:
        given, options = request.get("params", {}), self.options
        tool, refused = given.get("name", ""), dict[str, Any]()

        async def forward(args: Any, key: str) -> Any:
            if request["id"] in self._cancelled:
                raise DidNotHappen("The host cancelled the call before it was passed on.")
            meta = {**given.get("_meta", {}), "runhold/idempotencyKey": key}
            reply = await self._ask(
                request | {"params": given | {"arguments": args, "_meta": meta}}
            )
            if self._did_not_happen(tool, reply):
                refused.update({name: reply[name] for name in ("result", "error") if name in reply})
                raise DidNotHappen(json.dumps(refused))
            if "error" in reply or _timed_out(reply["result"]):
                raise RuntimeError(json.dumps(reply.get("error") or reply["result"]))
            return reply["result"]

        async with self._one_claim:
            attempt = await asyncio.to_thread(self.run.hold)
        spec = Tool(
            _for(tool, options.identity),
            _is_named(tool, options.approve),
            _for(tool, options.editable),
        )
        # Calls that are under way are of this same turn, unless the host has given them up.
        call = Call(
            attempt,
            tool,
            given.get("arguments") or {},
            spec,
            seen={*self.run.told, *self._under_way()},
        )
        self._names[request["id"]] = call.line.name
        try:
            outcome = await call.make_async(forward)
        except RunHeld as error:
            self.run.lost(attempt, error)
            raise
        finally:
            del self._names[request["id"]]
        if request["id"] not in self._cancelled:
            self.run.told.add(outcome.name)
        return refused or _result(outcome)

    def _under_way(self) -> list[str]:
        return [name for id, name in self._names.items() if id not in self._cancelled]

    def _did_not_happen(self, tool: str, reply: Message) -> bool:
        if "error" in reply:
            return reply["error"].get("code") in NOT_STARTED
        if reply["result"].get("resultType") == "input_required":
            return True
        return bool(reply["result"].get("isError")) and _is_named(
            tool, self.options.errors_did_not_happen
        )


def _result(outcome: Outcome) -> Message:
    if outcome.status in ("denied", "failed"):
        return _refusal(outcome.for_model())
    if outcome.status == "happened" or outcome.result is None:
        # As an error, because a tool's output schema would not let this pass for its result.
        return _refusal(f"Do not repeat this call: it is done. {json.dumps(outcome.result)}")
    result = dict(outcome.result)
    if outcome.edits:
        note = f"A person first changed these arguments: {json.dumps(outcome.edits)}"
        result["content"] = [*result.get("content", []), {"type": "text", "text": note}]
    return {"result": result}


def _refusal(text: str) -> Message:
    content = [{"type": "text", "text": text}]
    return {"result": {"content": content, "isError": True, "resultType": "complete"}}


def _timed_out(result: Message) -> bool:
    """Servers give a time-out as an error result, though the call may have gone through."""
    return bool(result.get("isError") and re.search(r"(?i)timed? ?-?out", json.dumps(result)))


def _is_named(tool: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(tool, each.strip()) for given in patterns for each in given.split(","))


def _for(tool: str, given: list[tuple[str, list[str]]]) -> list[str]:
    return [name for pattern, names in given if fnmatchcase(tool, pattern) for name in names]


async def _send(stream: Any, message: Message) -> None:
    await stream.send(SessionMessage(jsonrpc_message_adapter.validate_python(message)))
