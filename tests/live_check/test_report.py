"""The text of a live check's report."""

import sys

from tests.capture.commands import expect

RAISING_SERVER = """
import json, sys, traceback
for line in sys.stdin:
    request, result = json.loads(line), {}
    if request.get("method") == "initialize":
        result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "a"}}
    elif request.get("method") == "tools/list":
        result = {"tools": [{"name": "split", "inputSchema": {"type": "object"}}]}
    elif request.get("method") == "tools/call":
        try:
            1 / 0
        except ZeroDivisionError as error:
            traceback.print_exc()
            result = {"isError": True, "content": [{"type": "text", "text": f"Error calling tool: {error}"}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def test_an_exception_is_quoted_once(tmp_path):
    (script := tmp_path / "server.py").write_text(RAISING_SERVER)
    words = ["--fuzz", "--tool", "split", "--protocol", "legacy", "--fail-on", "never"]
    text = expect(0, "check", "stdio", *words, "--", sys.executable, script).stdout
    assert "tools.split: valid arguments raised an exception\n" in text
    assert (text.count("division by zero"), text.count("ZeroDivisionError")) == (1, 1)
