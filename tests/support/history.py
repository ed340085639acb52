"""Recorded calls, and the command line that reads them."""

import json
import os

from coco_tui.store.calls import CallRecord
from tests.capture.commands import run_cli


def record(name="echo", arguments=None, text="fine", **fields):
    """Non-ASCII text is written as escapes, as many servers do."""
    result = {"content": [{"type": "text", "text": text}], "isError": False, "resultType": "complete"}
    reply = json.dumps({"jsonrpc": "2.0", "id": 987654, "result": result}).encode()
    usual = CallRecord(1_800_000_000.5, "tools/call", name, "ok", 0.012, "", json.dumps(arguments), reply)
    return usual._replace(**fields)


def coco(*words, **variables):
    return run_cli(*words, env=os.environ | variables)


def bytes_on_disk(database):
    return b"".join(path.read_bytes() for path in database.parent.glob(f"{database.name}*"))
