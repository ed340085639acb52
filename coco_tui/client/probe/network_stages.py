"""The probe's network stages: name lookup, TCP and TLS."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2

from coco_tui.client.failures import Failure, Step
from coco_tui.client.probe.report import ProbeStep, Stage, Verdict
from coco_tui.client.transports.network import is_loopback, network_failure, parse_url, proxy_for, tls_context
from coco_tui.config.secret_detection import mask_url
from coco_tui.config.server_spec import ServerSpec
from coco_tui.util.text import format_duration


class NetworkStages:
    """Tests the route to the server, or to its proxy if it has one. A failed stage raises a Failure."""

    def __init__(self, spec: ServerSpec) -> None:
        self._spec = spec
        try:
            self._url = parse_url(spec.url)
            self._proxy = proxy_for(spec, self._url)
            self._hop = httpx2.URL(self._proxy) if self._proxy else self._url
        except httpx2.InvalidURL as error:
            message = f"the URL or the proxy setting is not usable: {error}"
            raise Failure(Step.SETTINGS, message, "Write http(s)://HOST:PORT.") from None
        self._host = self._hop.raw_host.decode()
        self._port = self._hop.port or (443 if self._hop.scheme == "https" else 80)
        self._role = "the proxy " if self._proxy else ""

    async def look_up(self) -> ProbeStep:
        async with self._as_failures():
            found = await asyncio.get_running_loop().getaddrinfo(self._host, None, type=socket.SOCK_STREAM)
        addresses = ", ".join(dict.fromkeys(str(each[4][0]) for each in found))
        return ProbeStep(Stage.NAME_LOOKUP, Verdict.PASSED, f"{self._role}{self._hop.host} is {addresses}")

    async def connect(self) -> ProbeStep:
        started = time.perf_counter()
        async with self._opened(None) as writer:
            address, port, *_ = writer.get_extra_info("peername")
        took = format_duration(time.perf_counter() - started)
        return ProbeStep(Stage.TCP, Verdict.PASSED, f"{self._role}{address} port {port} answered in {took}")

    async def check_tls(self) -> ProbeStep:
        if self._url.scheme == "http":
            if is_loopback(self._url.host):
                return ProbeStep(Stage.TLS, Verdict.SKIPPED, "plain http, on this machine")
            advice = "Serve it over https: Coco sends no token there without --allow-insecure-token."
            return ProbeStep(Stage.TLS, Verdict.WARNING, "plain http, so nothing is encrypted", advice)
        if self._proxy:
            finding = f"the next step checks it, through {mask_url(self._proxy)}"
            return ProbeStep(Stage.TLS, Verdict.SKIPPED, finding)
        async with self._opened(await asyncio.to_thread(tls_context, self._spec)) as writer:
            session = writer.get_extra_info("ssl_object")
            version, certificate = session.version(), session.getpeercert() or {}
        if not self._spec.verify_tls:
            advice = "Give the issuer's certificate (--ca-file) instead of --insecure."
            return ProbeStep(Stage.TLS, Verdict.WARNING, f"{version}, certificate not verified", advice)
        issuer = dict(pair for part in certificate.get("issuer", ()) for pair in part)
        name = issuer.get("commonName") or issuer.get("organizationName") or "a trusted issuer"
        until = f", valid until {certificate['notAfter']}" if "notAfter" in certificate else ""
        return ProbeStep(Stage.TLS, Verdict.PASSED, f"{version}, certificate from {name}{until}")

    @asynccontextmanager
    async def _opened(self, tls: ssl.SSLContext | None) -> AsyncIterator[asyncio.StreamWriter]:
        async with self._as_failures():
            _, writer = await asyncio.open_connection(self._host, self._port, ssl=tls)
        try:
            yield writer
        finally:
            writer.transport.abort()

    @asynccontextmanager
    async def _as_failures(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._spec.timeout):
                yield
        except TimeoutError:
            message = f"no answer about {self._role}{self._hop.host} in {self._spec.timeout:g} s"
            raise Failure(Step.TIMEOUT, message, "Check the address, and any firewall on the way.") from None
        except UnicodeError:
            raise Failure(Step.NAME_LOOKUP, f"{self._hop.host} is no host name", "Check the URL.") from None
        except OSError as error:
            failure = network_failure(error, self._hop)
            if self._proxy:
                failure.hint = "That is the proxy. Check its setting, or exempt the host in NO_PROXY."
            raise failure from None
