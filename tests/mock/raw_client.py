"""A bare client, for what the SDK's client hides or does not have."""

import json
from contextlib import contextmanager
from itertools import count

import httpx2

MODERN, LEGACY = "2026-07-28", "2025-11-25"
CLIENT_INFO = {"name": "test", "version": "1"}


def initialize(capabilities=None):
    params = {"protocolVersion": LEGACY, "capabilities": capabilities or {}, "clientInfo": CLIENT_INFO}
    return {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}


def envelope(capabilities=None):
    return {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": capabilities or {},
    }


def events(response):
    return (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: {"))


class RawClient:
    def __init__(self, http, url, revision, capabilities):
        self.http, self.url, self.revision, self.capabilities = http, url, revision, capabilities
        self._ids = count(1)

    def frame(self, method, **params):
        if self.revision == MODERN:
            params["_meta"] = envelope(self.capabilities)
        return {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}

    def post(self, method, **params):
        headers = {"Mcp-Method": method, "Mcp-Name": params.get("name", params.get("taskId", ""))}
        return self.http.post(self.url, json=self.frame(method, **params), headers=headers)

    def reply(self, method, **params):
        response = self.post(method, **params)
        streamed = response.headers["content-type"].startswith("text/event-stream")
        return list(events(response))[-1] if streamed else response.json()

    def result(self, method, **params):
        return self.reply(method, **params)["result"]


@contextmanager
def connect(url, revision=MODERN, capabilities=None):
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": revision}
    with httpx2.Client(headers=headers, trust_env=False, timeout=30) as http:
        if revision == LEGACY:
            http.headers["Mcp-Session-Id"] = http.post(url, json=initialize(capabilities)).headers[
                "mcp-session-id"
            ]
            http.post(url, json={"jsonrpc": "2.0", "method": "notifications/initialized"})
        yield RawClient(http, url, revision, capabilities)
