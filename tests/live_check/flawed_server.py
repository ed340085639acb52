"""A server that passes every probe in both eras, until one flaw is named. It runs in the test's own loop."""

import asyncio
import json

from coco_tui.client.connection import ClientContext, Connection
from coco_tui.live_check.result import CheckResult
from coco_tui.live_check.runner import LiveCheck
from tests.support.scripted import MODERN, STREAM, text_result

META = "io.modelcontextprotocol/"
LEGACY = ("2025-03-26", "2025-06-18", "2025-11-25")
HINTS = {"ttlMs": 0, "cacheScope": "private"}


async def check(server, fuzz=None, timeout=20, shell="", **settings):
    result = CheckResult(fuzz=fuzz)
    model = Connection(server.spec(shell, **settings), ClientContext())
    await LiveCheck(model, result, timeout=timeout).run()
    return result


def found(result):
    return [(each.finding.rule, each.finding.level) for each in result.findings]


def tool(name, properties=None, required=(), annotations=None, **more):
    properties = {key: {"description": "A value.", **each} for key, each in (properties or {}).items()}
    return {
        "name": name,
        "description": "A tool.",
        "inputSchema": {"type": "object", "properties": properties, "required": list(required)},
        "annotations": {"readOnlyHint": True} if annotations is None else annotations,
        **more,
    }


class FlawedServer:
    """Takes over a ScriptedServer. `run_tool` answers the calls of listed tools."""

    def __init__(self, server, flaw=""):
        self.server, self.flaw = server, flaw
        self.run_tool = lambda asked: text_result("done")
        self.ended, self.sessions, self.running, self.discoveries = set(), 0, 0, set()
        self.hung_launch = None
        server.tools = [tool("work"), tool("rest")]
        server.on, server.intercept = self, self.intercept
        self._take, server._take = server._take, self.take

    def get(self, _method, _default):
        return self.answer

    def take(self, raw, out, http=None):
        frame = json.loads(raw)
        if isinstance(frame, list) and self.flaw == "refuses batches":
            out.say({"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": "no"}})
            return True
        if isinstance(frame, list):
            out.say([{"jsonrpc": "2.0", "id": each["id"], "result": {}} for each in frame])
            return True
        method = frame.get("method", "")
        is_unknown = method == "notifications/coco-check/unknown"
        if is_unknown and self.flaw == "answers notifications":
            out.say({"jsonrpc": "2.0", "id": None, "error": {"code": -32601, "message": "no"}})
        if is_unknown and self.flaw == "hangs on an unknown notification":
            self.hung_launch = self.server.launches
        if method == "notifications/cancelled" and self.flaw == "dies on a cancellation":
            out.close()
        return self._take(raw, out, http)

    def intercept(self, http):
        headers, flaw = http.headers, self.flaw
        session, version = headers.get("mcp-session-id"), headers.get("mcp-protocol-version")
        is_modern = META.encode() + b"protocolVersion" in http.body or version == MODERN
        if "origin" in headers and flaw != "serves any origin":
            http.respond(400 if flaw == "refuses an origin with 400" else 403)
        elif is_modern or b'"initialize"' in http.body:
            pass
        elif version and version not in LEGACY and flaw != "ignores the version header":
            http.respond(400)
        elif session is None:
            http.respond(500 if flaw == "fails without a session id" else 400)
        elif session in self.ended and flaw != "serves a deleted session":
            http.respond(400 if flaw == "answers a deleted session with 400" else 404)
        elif http.method == "DELETE":
            self.ended.add(session)
            http.respond(200)

    async def answer(self, asked):
        flaw, meta = self.flaw, asked.params.get("_meta", {})
        is_modern = META + "protocolVersion" in meta
        if self.hung_launch == self.server.launches:
            return None
        if is_modern and self.server.era == "legacy":
            return None if flaw == "ignores discovery" else asked.refuse(-32601, status=400)
        if is_modern and self.refuse_envelope(asked, meta):
            return None
        if flaw == "turns ids into numbers" and str(asked.id).isdigit():
            asked.id = int(asked.id)
        if flaw == "takes id 0 for a notification" and asked.id == 0:
            return None
        if flaw == "fails in parallel" and asked.method == "ping":
            self.running += 1
            await asyncio.sleep(0.02)
            self.running -= 1
            if self.running:
                return asked.refuse(-32603)
        result = self.result_of(asked, is_modern)
        if isinstance(result, int):
            is_hidden = flaw == "sends -32601 with 200" or not is_modern
            return asked.refuse(result, status=404 if result == -32601 and not is_hidden else 200)
        return result | {"resultType": "complete"} if is_modern and result is not None else result

    def refuse_envelope(self, asked, meta):
        flaw, version = self.flaw, meta[META + "protocolVersion"]
        expected = {"mcp-protocol-version": version, "mcp-method": asked.method}
        if asked.method == "tools/call" and flaw != "ignores Mcp-Name":
            expected["mcp-name"] = asked.params["name"]
        is_mismatched = asked.http and any(asked.http.headers.get(k) != v for k, v in expected.items())
        if is_mismatched and flaw != "ignores headers":
            asked.refuse(-32020, status=400)
        elif version != MODERN and flaw != "takes any version":
            supported = [] if flaw == "lists no versions" else [MODERN]
            asked.refuse(-32022, status=400, data={"supported": supported, "requested": version})
        elif META + "clientCapabilities" not in meta and flaw != "needs no envelope":
            asked.refuse(-32602, status=400)
        elif meta.get(META + "logLevel", "info") != "info":
            asked.refuse(-32602)
        else:
            return False
        return True

    def capabilities(self, is_modern):
        common = {"tools": {"listChanged": True}, "prompts": {}, "completions": {}, "logging": {}}
        older = {"resources": {"subscribe": True}, "tasks": {"list": {}}}
        return common | ({"resources": {}} if is_modern else older)

    def initialize(self, asked):
        wanted = asked.params["protocolVersion"]
        if wanted not in LEGACY and self.flaw == "refuses an unknown version":
            return -32602
        if asked.http:
            self.sessions += 1
            asked.out.begin(200, {**STREAM, "Mcp-Session-Id": f"s{self.sessions}"})
        revision = wanted if wanted in LEGACY or self.flaw == "echoes any version" else LEGACY[-1]
        info = {"name": "flawed", "version": "1"}
        return {"protocolVersion": revision, "capabilities": self.capabilities(False), "serverInfo": info}

    def result_of(self, asked, is_modern):
        """A result, an error's code, or None for no reply."""
        flaw, method, params = self.flaw, asked.method, asked.params
        hints = HINTS if is_modern else {}
        planted = {
            ("refuses ping", "ping"): -32601,
            ("accepts any method", "coco-check/unknown"): {},
            ("ignores an unknown method", "coco-check/unknown"): None,
            ("miscodes an unknown method", "coco-check/unknown"): -32603,
            ("lacks completions", "completion/complete"): -32601,
            ("lacks setLevel", "logging/setLevel"): -32601,
            ("takes any log level", "logging/setLevel"): {},
            ("lacks subscribe", "resources/subscribe"): -32601,
            ("lacks tasks/list", "tasks/list"): -32601,
            ("miscodes an unknown task", "tasks/get"): -32603,
            ("never acknowledges", "subscriptions/listen"): {},
            ("runs any tool", "tools/call"): text_result("done"),
            ("has any resource", "resources/read"): {"contents": [], **hints},
        }
        if (flaw, method) in planted:
            return planted[flaw, method]
        if flaw == "dies on an unknown tool" and method == "tools/call":
            return asked.out.close()
        if "cursor" in params and flaw != "ignores cursors":
            return -32602
        tools, arguments = self.server.tools, [{"name": "city", "description": "A city.", "required": True}]
        match method:
            case "initialize":
                return self.initialize(asked)
            case "server/discover":
                self.discoveries.add(self.server.launches)
                return {"supportedVersions": [MODERN], "capabilities": self.capabilities(True), **hints}
            case "ping" | "resources/subscribe" | "resources/unsubscribe":
                return {}
            case "logging/setLevel":
                return {} if params["level"] == "info" else -32602
            case "tools/list":
                is_shuffled = flaw == "shuffles its tools" and len(self.discoveries) > 1
                return {"tools": tools[::-1] if is_shuffled else tools, **hints}
            case "tools/call":
                return self.run_tool(asked) if params["name"] in [each["name"] for each in tools] else -32602
            case "resources/list":
                return {"resources": [{"uri": "a://b", "name": "b", "description": "B."}], **hints}
            case "resources/read" if params["uri"] == "a://b" and flaw != "cannot read its resource":
                contents = (
                    {"uri": "a://b"}
                    if flaw == "gives a resource without text"
                    else {"uri": "a://b", "text": ""}
                )
                return {"contents": [contents], **hints}
            case "resources/read":
                return -32602 if is_modern else -32002
            case "prompts/list":
                return {
                    "prompts": [{"name": "trip", "description": "A trip.", "arguments": arguments}],
                    **hints,
                }
            case "prompts/get":
                lenient = "needs no prompt arguments" if params["name"] == "trip" else "has any prompt"
                return {"messages": []} if flaw == lenient else -32602
            case "completion/complete":
                return {"completion": {"values": []}}
            case "tasks/list":
                return {"tasks": []}
            case "tasks/get":
                return -32602
            case "subscriptions/listen":
                meta = {META + "subscriptionId": asked.id}
                return asked.notify(
                    "notifications/subscriptions/acknowledged",
                    notifications=params["notifications"],
                    _meta=meta,
                )
        return -32601
