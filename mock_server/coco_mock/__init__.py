"""An MCP server for tests and the demo, built on the official SDK."""
