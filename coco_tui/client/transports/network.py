"""Builds HTTP clients with a server's proxy and TLS settings, logs requests and explains errors."""

import asyncio
import ipaddress
import os
import socket
import ssl
import time
import urllib.request
from collections.abc import Iterator
from functools import cache, cached_property, partial
from urllib.parse import urlsplit

import httpx2

from coco_tui import __version__
from coco_tui.client.failures import Failure, Step
from coco_tui.client.transports.client_certificate import (
    CERTIFICATE_HINT,
    certificate_failure,
    load_client_certificate,
    read_alert,
)
from coco_tui.client.transports.connection_pool import KEEP_ALIVE_SECONDS, ConnectionPool
from coco_tui.client.transports.http_connection import HttpConnection
from coco_tui.config.secret_detection import mask_header, mask_url
from coco_tui.config.server_spec import ServerSpec
from coco_tui.wire.recorder import Recorder

# Any other name is taken for a mistake, such as a charset, on a body that is not compressed.
_COMPRESSIONS = ("br", "zstd", "compress", "x-compress", "x-gzip", "dcb", "dcz")
_POOL_LIMITS = httpx2.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE_SECONDS)


def make_client(spec: ServerSpec, recorder: Recorder) -> httpx2.AsyncClient:
    """Return a client with the server's proxy and certificate settings, and no timeouts."""
    return httpx2.AsyncClient(
        transport=LoggingTransport(spec, recorder),
        timeout=None,
        headers={"User-Agent": f"coco-mcp/{__version__}"},
        event_hooks={"response": [_refuse_undecodable]},
    )


def parse_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
        # An international name is decoded, and may be refused, only when it is asked for.
        _ = url.host
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise Failure(Step.SETTINGS, f"the URL is not usable: {error}", "Check its host and port.") from None
    return url


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".") == "localhost"


def same_origin(one: httpx2.URL, other: httpx2.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def proxy_for(spec: ServerSpec, url: httpx2.URL) -> str:
    """Return the server's proxy, or else the environment's unless NO_PROXY or loopback exempts the URL."""
    proxy = spec.proxy
    if not proxy and not is_loopback(url.host) and not urllib.request.proxy_bypass(url.netloc.decode()):
        proxies = urllib.request.getproxies()
        proxy = proxies.get(url.scheme) or proxies.get("all", "")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def tls_context(spec: ServerSpec) -> ssl.SSLContext:
    context = _trusting_context(spec)
    if spec.cert_file:
        load_client_certificate(context, spec)
    return context


def _trusting_context(spec: ServerSpec) -> ssl.SSLContext:
    if not (spec.ca_file and spec.verify_tls):
        return _with_portable_verification(httpx2.create_ssl_context(verify=spec.verify_tls))
    try:
        return _with_portable_verification(
            ssl.create_default_context(cafile=os.path.expanduser(spec.ca_file))
        )
    except OSError as error:
        reason = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise Failure(
            Step.TLS, f"cannot use the CA file {spec.ca_file}: {reason}", "Name a PEM file."
        ) from None


def _with_portable_verification(context: ssl.SSLContext) -> ssl.SSLContext:
    """Trust the same chains on every Python.

    From 3.13, Python refuses a CA without a key usage, which is what `openssl req -x509` makes. Before
    that, it does not accept an intermediate CA as the end of a chain.
    """
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def undecodable_encoding(response: httpx2.Response) -> str:
    """Return the response's compression if httpx2 would silently leave it in place, or ""."""
    for name in response.headers.get_list("content-encoding", split_commas=True):
        if (encoding := name.strip().lower()) in _COMPRESSIONS and encoding not in _decodable():
            return encoding
    return ""


@cache
def _decodable() -> list[str]:
    """Return the encodings that httpx2 accepts, which depend on the installed packages."""
    client = httpx2.AsyncClient(transport=httpx2.AsyncBaseTransport())
    return client.headers.get_list("accept-encoding", split_commas=True)


async def _refuse_undecodable(response: httpx2.Response) -> None:
    if response.status_code == 200 and (encoding := undecodable_encoding(response)):
        raise Failure(
            Step.HTTP,
            f"the reply is compressed with Content-Encoding: {encoding}, which Coco cannot decode",
            f"Coco accepts {', '.join(_decodable())}. Have the server, or its proxy, honour Accept-Encoding.",
        )


class LoggingTransport(httpx2.AsyncBaseTransport):
    """Logs each HTTP exchange, and turns httpx2's errors into Failures that name the step."""

    def __init__(self, spec: ServerSpec, recorder: Recorder) -> None:
        self._spec = spec
        self._recorder = recorder
        self._pools: dict[tuple[str, bytes], tuple[str, ConnectionPool]] = {}
        self._answered: set[tuple[str, bytes]] = set()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = tls_context(self._spec)
        context.set_alpn_protocols(["http/1.1"])
        return context

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        origin = request.url.scheme, request.url.netloc
        if origin not in self._pools and self._is_local(request.url):
            self._pools[origin] = self._make_pool(request.url)
        elif origin not in self._pools:
            # Loading the trust store, or httpx2's transport for a proxy, would hold the screen.
            self._pools.setdefault(origin, await asyncio.to_thread(self._make_pool, request.url))
        proxy, pool = self._pools[origin]
        started = time.perf_counter()
        try:
            response = await pool.handle_async_request(request)
        except httpx2.TransportError as error:
            failure = network_failure(error, request.url, proxy)
            if failure.step is Step.DISCONNECT and origin[0] == "https" and origin not in self._answered:
                failure.hint = f"A server that needs a client certificate may do this. {CERTIFICATE_HINT}"
                alert = "" if proxy else await asyncio.to_thread(read_alert, self._tls, request.url)
                failure = certificate_failure(request.url.netloc.decode(), alert) or failure
            self._log(request, started, error=failure.headline)
            raise failure from None
        self._answered.add(origin)
        # Masking the headers is a tenth of a request's cost.
        if self._recorder.is_recording:
            headers = _headers("response", response.headers)
            self._log(request, started, status=str(response.status_code), **headers)
        return response

    def _is_local(self, url: httpx2.URL) -> bool:
        """Return whether the URL needs neither TLS nor a proxy."""
        return url.scheme == "http" and is_loopback(url.host) and not self._spec.proxy

    def _make_pool(self, url: httpx2.URL) -> tuple[str, ConnectionPool]:
        proxy = proxy_for(self._spec, url)
        # Loading the trust store takes longer than a whole call over plain HTTP, which never uses it.
        tls = self._tls if url.scheme == "https" else None
        if not proxy:
            return "", ConnectionPool(partial(HttpConnection, tls))
        verify = tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if not (urlsplit(proxy).hostname and urlsplit(proxy).port != 0):
                raise ValueError
            proxy_tls = (
                _with_portable_verification(httpx2.create_ssl_context())
                if proxy.startswith("https:")
                else None
            )
            via = httpx2.Proxy(proxy, ssl_context=proxy_tls)
            return proxy, ConnectionPool(
                partial(httpx2.AsyncHTTPTransport, verify=verify, limits=_POOL_LIMITS, proxy=via)
            )
        except (ValueError, ImportError, httpx2.InvalidURL):
            raise Failure(
                Step.PROXY,
                f"the proxy setting {mask_url(proxy)} is not usable",
                "Write http://HOST:PORT in the server's proxy setting, HTTPS_PROXY, HTTP_PROXY or ALL_PROXY.",
            ) from None

    def _log(self, request: httpx2.Request, started: float, **outcome: str) -> None:
        self._recorder.event(
            "http",
            method=request.method,
            url=mask_url(str(request.url)),
            elapsed_ms=f"{(time.perf_counter() - started) * 1000:.1f}",
            **_headers("request", request.headers),
            **outcome,
        )

    async def aclose(self) -> None:
        while self._pools:
            await self._pools.popitem()[1][1].aclose()


def _headers(side: str, headers: httpx2.Headers) -> dict[str, str]:
    return {f"{side}.{name}": mask_header(name, value) for name, value in headers.items()}


def network_failure(error: Exception, url: httpx2.URL, proxy: str = "") -> Failure:
    """Return a Failure that names the step at which a request to `url` failed."""
    causes = list(_causes(error))
    reason = next((text for cause in reversed(causes) if (text := _reason(cause))), type(error).__name__)
    place = url.netloc.decode()
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        hint = "Give the issuer's certificate as the server's CA file (--ca-file)."
        if "mismatch" in reason:
            hint = "Use a host name that the certificate lists."
        elif "expired" in reason or "not yet valid" in reason:
            hint = "Renew the certificate, or check this machine's clock."
        return Failure(Step.TLS, f"the certificate of {place} is not trusted: {reason}", hint)
    if failure := certificate_failure(place, reason):
        return failure
    if isinstance(error, httpx2.ConnectError | ssl.SSLError) and any(
        isinstance(c, ssl.SSLError) for c in causes
    ):
        hint = "Check that this port speaks https."
        if "handshake failure" in reason:
            # Before TLS 1.3, this is all that a server says when it gets no certificate.
            hint = "It may need a client certificate (--cert FILE --key FILE), or other ciphers."
        return Failure(Step.TLS, f"no secure connection to {place}: {reason}", hint)
    if isinstance(error, httpx2.ProxyError) or (proxy and isinstance(error, httpx2.ConnectError)):
        hint = "Check the proxy setting, or exempt the host in NO_PROXY."
        return Failure(Step.PROXY, f"cannot reach {place} through {mask_url(proxy)}: {reason}", hint)
    if any(isinstance(cause, socket.gaierror) for cause in causes):
        return Failure(Step.NAME_LOOKUP, f"cannot find {url.host}: {reason}", "Check the host's name.")
    if isinstance(error, httpx2.ConnectError | OSError):
        return Failure(
            Step.TCP, f"cannot connect to {place}: {reason}", "Check the port, and that the server runs."
        )
    if isinstance(error, httpx2.DecodingError):
        hint = "Check what compresses the server's replies."
        return Failure(Step.HTTP, f"the reply does not match its Content-Encoding: {reason}", hint)
    if isinstance(error, httpx2.LocalProtocolError | httpx2.UnsupportedProtocol):
        return Failure(
            Step.SETTINGS, f"the request cannot be sent: {reason}", "Check the URL and the headers."
        )
    return Failure(Step.DISCONNECT, f"the connection to {place} broke: {reason}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = (
            error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__ or error.__context__
        )


def _reason(error: BaseException) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_message
    if isinstance(error, ssl.SSLError):
        return (getattr(error, "reason", "") or "").replace("_", " ").lower()
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return (error.strerror if isinstance(error, OSError) else None) or str(error)
