"""The HTTP client for OAuth requests, which logs their bodies once the secrets in them are known."""

import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from urllib.parse import parse_qsl

import httpx2

from coco_tui.client.oauth.credential_store import secrets_within
from coco_tui.client.transports.network import make_client, same_origin
from coco_tui.config.secret_detection import mask_url
from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import JsonError, loads
from coco_tui.wire.recorder import Recorder

# The SDK reads no more than this either.
_BODY_BYTES = 2**18


def oauth_client(spec: ServerSpec, recorder: Recorder, masker: Masker) -> httpx2.AsyncClient:
    def shown(body: bytes) -> str:
        return mask_url(masker.text(body.decode(errors="backslashreplace")))

    async def before(request: httpx2.Request) -> None:
        form = dict(parse_qsl((await request.aread()).decode(errors="replace")))
        basic = request.headers.get("Authorization", "").removeprefix("Basic ")
        masker.add([*secrets_within(form), form.get("code", ""), basic])
        # A gateway in front of the server may want its headers for the metadata too.
        if same_origin(request.url, httpx2.URL(spec.url)):
            for name, value in spec.headers.items():
                if name.lower() != "authorization":
                    request.headers.setdefault(name, value)

    async def after(response: httpx2.Response) -> None:
        request = response.request

        def log(body: bytes) -> None:
            # Some servers compress unasked. The 32 stands for gzip or deflate.
            with suppress(zlib.error):
                body = zlib.decompressobj(zlib.MAX_WBITS + 32).decompress(body, _BODY_BYTES)
            with suppress(JsonError):
                masker.add(secrets_within(loads(body)))
            recorder.event(
                "oauth",
                text=f"{request.method} {mask_url(str(request.url))}",
                request=shown(request.content),
                reply=shown(body),
            )

        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _RecordingStream(response.stream, log)

    client = make_client(spec, recorder)
    client.event_hooks = {"request": [before], "response": [after]}
    return client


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
