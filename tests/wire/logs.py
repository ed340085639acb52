"""Builds log lines."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 12, 1, 10, tzinfo=UTC)


def _line(ms, **members):
    return json.dumps({"ts": (START + timedelta(milliseconds=ms)).isoformat(), **members}).encode()


def frame(direction, message, ms=0, transport="stdio", **meta):
    return _line(ms, dir=direction, transport=transport, frame=message, meta=meta)


def event(name, ms=0, **meta):
    return _line(ms, event=name, meta=meta)


def message(**members):
    return {"jsonrpc": "2.0", **members}


def ask(request_id, method="ping", params=None, direction="c2s", **rest):
    return frame(
        direction, message(id=request_id, method=method, **({"params": params} if params else {})), **rest
    )


def tell(method, params=None, direction="c2s", **rest):
    return frame(direction, message(method=method, **({"params": params} if params else {})), **rest)


def answer(request_id, result=None, direction="s2c", **rest):
    return frame(direction, message(id=request_id, result=result or {}), **rest)


def refuse(request_id, **rest):
    return frame("s2c", message(id=request_id, error={"code": -32603, "message": "no"}), **rest)


def handshake(revision="2025-11-25", offers=("tools",), version="1", **rest):
    info, agreed = {"name": "s", "version": version}, {"protocolVersion": revision}
    return [
        ask(0, "initialize", {**agreed, "capabilities": {}, "clientInfo": info}, **rest),
        answer(0, {**agreed, "capabilities": {name: {} for name in offers}, "serverInfo": info}, **rest),
        tell("notifications/initialized", **rest),
    ]


def save(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


def selected(chosen, index):
    numbers, first = [], 0
    while first < len(index):
        found, first = chosen.select(index, first)
        numbers += found
    return numbers
