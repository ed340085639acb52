"""The mock, which serves a capture, a snapshot or a collection as an MCP server."""
