"""The transports that carry messages to a server: stdio, streamable HTTP and HTTP+SSE."""
