"""Sends HTTP requests to one MCP endpoint, adding credentials and following only safe redirects."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from itertools import count

import httpx2

from coco_tui.client.authorizer import Authorizer
from coco_tui.client.failures import Failure, HttpFailure, Step
from coco_tui.client.oauth.challenge import is_challenge, offers_only_dpop
from coco_tui.client.replies import oversized_failure
from coco_tui.client.transports.base import TransportListener
from coco_tui.client.transports.client_certificate import CERTIFICATE_HINT
from coco_tui.client.transports.network import (
    is_loopback,
    make_client,
    network_failure,
    parse_url,
    same_origin,
)
from coco_tui.config.secret_detection import mask_header, mask_url
from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.classification import is_secret_name
from coco_tui.util import limits
from coco_tui.util.text import clip

EVENT_STREAM = "text/event-stream"
_REDIRECTS = 5
# A nonce may change again while its request is being repeated.
_NONCE_RETRIES = 2
_EVIDENCE_LENGTH = 4000
_HINTS = {
    401: "Give a bearer token (--bearer-env), or sign in (--oauth, `coco-mcp --cli login`).",
    403: "The server refuses these credentials. Check their scopes.",
    404: "Check the URL's path; many servers use /mcp.",
    405: "Check the URL's path; many servers use /mcp.",
    407: "The proxy wants credentials: write them into its URL.",
}


class HttpEndpoint:
    def __init__(self, spec: ServerSpec, link: TransportListener, authorizer: Authorizer | None) -> None:
        self._spec = spec
        self._link = link
        self._authorizer = authorizer
        self.url = parse_url(spec.url)
        self._client = make_client(spec, link.recorder)
        self._may_carry_tokens = (
            self.url.scheme == "https" or is_loopback(self.url.host) or spec.allow_insecure_token
        )
        self._last_inputs: tuple[object, ...] = ()
        self._last_headers = httpx2.Headers()

    @asynccontextmanager
    async def request(
        self,
        method: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        url: httpx2.URL | None = None,
    ) -> AsyncIterator[httpx2.Response]:
        """Yield the response with its body unread. `url` must have the endpoint's origin."""
        response = await self._send_authorized(method, url or self.url, headers, body)
        try:
            yield response
        except httpx2.RequestError as error:
            raise network_failure(error, self.url) from None
        finally:
            await response.aclose()

    async def close(self) -> None:
        await self._client.aclose()

    async def _send_authorized(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: bytes | None
    ) -> httpx2.Response:
        attempts, nonce_retries = count(), count()
        while True:
            token = await self._authorizer.token() if self._authorizer else self._spec.bearer_token
            response = await self._send_redirected(method, url, headers, body, token)
            if not self._authorizer:
                return response
            if self._authorizer.adopt_nonce(response) and next(nonce_retries) < _NONCE_RETRIES:
                await response.aclose()
                continue
            if not is_challenge(response) or method == "DELETE":
                return response
            retry = True
            try:
                with self._link.paused():
                    retry = await self._authorizer.answer_challenge(response, token, next(attempts))
            finally:
                if retry:
                    await response.aclose()
            if not retry:
                return response

    def _credentials(self, token: str, method: str, url: httpx2.URL) -> dict[str, str]:
        if token and self._authorizer:
            return self._authorizer.credentials(token, method, url)
        return {"Authorization": f"Bearer {token}"} if token else {}

    def _build_request(
        self, method: str, url: httpx2.URL, headers: dict[str, str], body: bytes
    ) -> httpx2.Request:
        # Merging headers is a quarter of a call's cost, and most requests have those of the last one.
        inputs = method, url, headers, len(body)
        if inputs == self._last_inputs and not self._client.cookies:
            return httpx2.Request(method, url, headers=self._last_headers, stream=httpx2.ByteStream(body))
        all_headers = httpx2.Headers(headers, encoding="utf-8")
        all_headers.update(self._spec.headers)
        self._refuse_cleartext_secrets(all_headers)
        request = self._client.build_request(method, url, headers=all_headers, content=body)
        self._last_inputs = () if self._client.cookies else inputs
        self._last_headers = request.headers.copy()
        return request

    def _refuse_cleartext_secrets(self, headers: httpx2.Headers) -> None:
        if self._may_carry_tokens:
            return
        if self.url.password or any(is_secret_name(name) and not name.startswith("mcp-") for name in headers):
            raise Failure(
                Step.AUTHORIZATION,
                f"a token would travel unencrypted to {self.url.host}",
                "Use https, or allow it in this server's settings (--allow-insecure-token).",
            )

    async def _send_redirected(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: bytes | None, token: str
    ) -> httpx2.Response:
        for _ in range(_REDIRECTS + 1):
            all_headers = {**self._credentials(token, method, url), **headers}
            request = self._build_request(method, url, all_headers, body or b"")
            try:
                response = await self._client.send(request, stream=True)
            except (httpx2.RequestError, httpx2.InvalidURL) as error:
                raise Failure(Step.HTTP, f"the server's redirect is not usable: {error}") from None
            if response.next_request is None or is_challenge(response):
                return response
            await response.aclose()
            url = response.next_request.url
            move = f"{response.status_code} redirects to {mask_url(str(url))}"
            hint = "Use that URL directly if you trust it."
            if response.status_code in (302, 303):
                hint += " If it is a sign-in page, run `coco-mcp --cli login` with the server's URL."
            if not same_origin(url, self.url):
                raise Failure(Step.HTTP, f"{move}, another origin, where Coco sends nothing unasked", hint)
            if response.next_request.method != method:
                raise Failure(
                    Step.HTTP, f"{move}, which would turn {method} into GET and drop the message", hint
                )
        raise Failure(Step.HTTP, f"the server redirected more than {_REDIRECTS} times", "Check its routes.")


def content_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


async def read_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limits.MESSAGE_BYTES:
            raise oversized_failure()
    return bytes(body)


def http_failure(response: httpx2.Response, body: bytes, problem: str = "", hint: str = "") -> HttpFailure:
    """Build a failure that shows the response's status, headers and body."""
    status = response.status_code
    lines = [f"{name}: {mask_header(name, value)}" for name, value in response.headers.items()]
    text = clip(body[: 4 * _EVIDENCE_LENGTH].decode(errors="backslashreplace"), _EVIDENCE_LENGTH)
    return HttpFailure(
        Step.AUTHORIZATION if is_challenge(response) else Step.HTTP,
        f"the server answered {status} {response.reason_phrase}".rstrip() + problem,
        hint or _hint_for(response, text),
        "\n".join([*lines, "", text]).strip(),
        status,
        response.headers,
    )


def _hint_for(response: httpx2.Response, body: str) -> str:
    challenge, status = response.headers.get("WWW-Authenticate", ""), response.status_code
    # A proxy such as nginx finishes the TLS handshake, and complains in HTTP.
    if status in (400, 403, 495, 496) and re.search("(?i)(?:required SSL|client) certificate", body):
        return CERTIFICATE_HINT
    if "invalid_dpop_proof" in challenge:
        return "The server refuses the DPoP proof. Check both clocks, and that it knows its own public URL."
    if status == 401 and offers_only_dpop(challenge):
        return "The server takes only tokens bound by DPoP. Sign in for one (`coco-mcp --cli login`)."
    return _HINTS.get(401 if is_challenge(response) and status != 403 else status, "")
