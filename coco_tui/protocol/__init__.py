"""Facts and message shapes of MCP and JSON-RPC."""
