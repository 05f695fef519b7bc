"""`runhold-client mcp`: a gateway in front of any stdio MCP server."""
