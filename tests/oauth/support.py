"""A fake user, a fake OAuth provider and a secret store for the sign-in tests."""

import asyncio
import json
import subprocess
import threading
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2

from coco_tui.client.connection import ClientContext, Connection
from coco_tui.client.oauth.credential_store import CredentialStore
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.secret_store import SecretStore
from tests.capture.commands import COCO

OAUTH = OAuthSettings()


def coco(*arguments, **options):
    return subprocess.run([*COCO, *arguments], input="", capture_output=True, text=True, **options)


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


def approve(url):
    """The address that a browser is sent to after the sign-in page."""
    return httpx2.get(url, trust_env=False).headers["location"]


class FakeUser:
    """Pastes the redirect after any `wrong_pastes`, or lets a local browser follow it."""

    def __init__(self, *wrong_pastes, has_browser=False):
        self.wrong_pastes, self.has_browser = list(wrong_pastes), has_browser
        self.urls, self.problems = [], []

    async def show_device_code(self, code):
        self.urls.append(code.complete_url)
        await asyncio.to_thread(httpx2.get, code.complete_url, trust_env=False)
        await asyncio.Event().wait()

    async def obtain_redirect(self, page):
        url = page.url
        (self.problems if page.problem else self.urls).append(page.problem or url)
        redirect = await asyncio.to_thread(approve, url)
        if self.has_browser:
            await asyncio.to_thread(httpx2.get, redirect, trust_env=False)
            await asyncio.Event().wait()
        return self.wrong_pastes.pop(0)(url, redirect) if self.wrong_pastes else redirect


class UserProfile:
    """One user's secret store, with every log line of the connections made from it."""

    def __init__(self, folder):
        self.store = SecretStore(folder / "secrets.json", use_keyring=False)
        self.log = []

    def connection(self, url, oauth=OAUTH, person=None, **settings):
        client_context = ClientContext(secrets=self.store, sign_in=person)
        return Connection(ServerSpec(url=url, oauth=oauth, **settings), client_context, self.log.append)

    @asynccontextmanager
    async def connected(self, *arguments, **settings):
        connection = self.connection(*arguments, **settings)
        await connection.connect()
        try:
            yield connection
        finally:
            await connection.disconnect()

    async def login(self, url, oauth=OAUTH):
        person = FakeUser()
        await self.connection(url, oauth, person).account.login()
        return query(person.urls[0]) if person.urls else {}

    async def grant(self, url):
        return (await CredentialStore(self.store, url, ClientContext().masker).grants())[0]

    async def alter_tokens(self, url, **changes):
        grant = await self.grant(url)
        await CredentialStore(self.store, url, ClientContext().masker).put(
            replace(grant, tokens=grant.tokens | changes)
        )

    def events(self, name):
        return [record["meta"] for record in map(json.loads, self.log) if record.get("event") == name]

    def token_requests(self):
        return [dict(parse_qsl(each["request"])) for each in self.events("oauth") if "/token" in each["text"]]


@dataclass
class ReceivedRequest:
    method: str
    path: str
    headers: dict
    body: str


class FakeProvider:
    """An MCP server and its provider, where a test can replace the answer at any path."""

    def __init__(self, origin):
        self.origin, self.url, self.seen = origin, f"{origin}/mcp", []
        self.resource = {"resource": self.url, "authorization_servers": [origin]}
        self.provider = {
            "issuer": origin,
            "authorization_endpoint": f"{origin}/authorize",
            "token_endpoint": f"{origin}/token",
            "registration_endpoint": f"{origin}/register",
            "code_challenge_methods_supported": ["S256"],
        }
        self.challenge, self.is_open = "Bearer", False
        self.routes = {
            "/mcp": self.serve_mcp,
            "/.well-known/oauth-protected-resource/mcp": lambda _: (200, {}, self.resource),
            "/.well-known/oauth-authorization-server": lambda _: (200, {}, self.provider),
            "/register": lambda _: (201, {}, {"client_id": f"client-{len(self.seen)}"}),
            "/authorize": self._authorize,
            "/token": lambda _: (200, {}, self._tokens()),
        }

    def asked(self, path):
        return [each for each in self.seen if urlsplit(each.path).path == path]

    def serve_mcp(self, request):
        if not (self.is_open or request.headers.get("authorization", "").startswith("Bearer access-")):
            return 401, {"WWW-Authenticate": self.challenge}, {}
        if request.method != "POST":
            return 405, {}, {}
        if "id" not in (message := json.loads(request.body)):
            return 202, {}, None
        result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "site"}}
        return 200, {}, {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def _authorize(self, request):
        asked = query(request.path)
        answer = urlencode({"code": "the-one-code", "state": asked["state"]})
        return 302, {"Location": f"{asked['redirect_uri']}?{answer}"}, None

    def _tokens(self):
        return {"access_token": f"access-{len(self.seen)}", "refresh_token": f"refresh-{len(self.seen)}"}


@contextmanager
def serve_site(tls=None):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            request = ReceivedRequest(
                self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body
            )
            site.seen.append(request)
            route = site.routes.get(urlsplit(self.path).path, lambda _: (404, {}, {}))
            status, headers, document = route(request)
            content = b"" if document is None else json.dumps(document).encode()
            self.send_response(status)
            for header in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                **headers,
            }.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        site = FakeProvider(f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
