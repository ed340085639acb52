"""The connection debugger."""
