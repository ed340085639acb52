"""The gateway, which serves the tools of all saved servers as one MCP server."""
