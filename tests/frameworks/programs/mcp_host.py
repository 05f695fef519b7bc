"""The official MCP client. It makes each call that it reads, and prints the result."""

import asyncio
import json
import os
import sys

from mcp import ClientSession, MCPError
from mcp.client.stdio import StdioServerParameters, stdio_client

GATEWAY = "import sys; from runhold_client.cli import main; sys.exit(main())"


async def main():
    arguments = ["-c", GATEWAY, "mcp", *sys.argv[1:]]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        print(json.dumps([tool.name for tool in (await session.list_tools()).tools]), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            try:
                result = await session.call_tool(*json.loads(line))
            except MCPError as error:
                print(json.dumps([True, str(error)]), flush=True)
                continue
            text = " ".join(part.text for part in result.content)
            print(json.dumps([bool(result.is_error), text]), flush=True)


asyncio.run(main())
