"""The HTTP client for OAuth requests, which logs their bodies once the secrets in them are known."""

import codecs
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qsl

import httpx2

from coco_tui.client.oauth.challenge import as_bearer, is_challenge
from coco_tui.client.oauth.credential_store import secrets_within
from coco_tui.client.oauth.dpop import ProofKey
from coco_tui.client.transports.network import make_client, same_origin
from coco_tui.config.secret_detection import mask_url
from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import JsonError, JsonObject, as_text, loads
from coco_tui.wire.recorder import Recorder

# The SDK reads no more than this either.
_BODY_BYTES = 2**18


class OAuthHttp:
    """Makes one flow's HTTP clients, adds DPoP proofs, and keeps what the SDK reads but does not pass on."""

    def __init__(self, spec: ServerSpec, recorder: Recorder, masker: Masker) -> None:
        self._spec = spec
        self._recorder = recorder
        self._masker = masker
        self.proof_key: ProofKey | None = None
        self.challenge = ""
        self.resource_metadata: JsonObject = {}
        self.published_issuer = ""

    def make_client(self) -> httpx2.AsyncClient:
        client = make_client(self._spec, self._recorder)
        client.event_hooks = {"request": [self._prepare], "response": [self._observe]}
        return client

    async def _prepare(self, request: httpx2.Request) -> None:
        form = dict(parse_qsl((await request.aread()).decode(errors="replace")))
        basic = request.headers.get("Authorization", "").removeprefix("Basic ")
        self._masker.add([*secrets_within(form), form.get("code", ""), basic])
        if self.proof_key and "grant_type" in form:
            request.headers["DPoP"] = self.proof_key.proof(request.method, request.url)
        # A gateway in front of the server may want its headers for the metadata too.
        if same_origin(request.url, httpx2.URL(self._spec.url)):
            for name, value in self._spec.headers.items():
                if name.lower() != "authorization":
                    request.headers.setdefault(name, value)

    async def _observe(self, response: httpx2.Response) -> None:
        if self.proof_key:
            self.proof_key.adopt_nonce(response)
        if "Mcp-Method" in response.request.headers and is_challenge(response):
            # The log already has the real response. The SDK understands only a 401 that names Bearer.
            self.challenge = response.headers.get("WWW-Authenticate", "")
            response.headers["WWW-Authenticate"] = as_bearer(self.challenge)
            response.status_code = 403 if response.status_code == 403 else 401
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _RecordingStream(response.stream, partial(self._read, response))

    def _read(self, response: httpx2.Response, body: bytes) -> None:
        request = response.request
        # Some servers compress unasked. The 32 stands for gzip or deflate.
        with suppress(zlib.error):
            body = zlib.decompressobj(zlib.MAX_WBITS + 32).decompress(body, _BODY_BYTES)
        with suppress(JsonError):
            document = loads(body.removeprefix(codecs.BOM_UTF8))
            self._masker.add(secrets_within(document))
            if request.method == "GET" and response.is_success and isinstance(document, dict):
                if "authorization_servers" in document:
                    self.resource_metadata = document
                self.published_issuer = as_text(document.get("issuer"))
        self._recorder.event(
            "oauth",
            text=f"{request.method} {mask_url(str(request.url))}",
            request=self._shown(request.content),
            reply=self._shown(body),
        )

    def _shown(self, body: bytes) -> str:
        return mask_url(self._masker.text(body.decode(errors="backslashreplace")))


class _RecordingStream(httpx2.AsyncByteStream):
    """Copies a response body as the SDK reads it, and reports it when closed."""

    def __init__(self, stream: httpx2.AsyncByteStream, on_close: Callable[[bytes], None]) -> None:
        self._stream = stream
        self._on_close = on_close
        self._body = bytearray()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._body += chunk
            yield chunk

    async def aclose(self) -> None:
        self._on_close(bytes(self._body))
        await self._stream.aclose()
