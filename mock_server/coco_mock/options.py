"""The command line."""

import argparse
from dataclasses import dataclass
from enum import StrEnum


class Fault(StrEnum):
    """A way to misbehave. README.md describes each."""

    SLOW_START = "slow-start"
    EXIT_AT_START = "exit-at-start"
    STDERR_FLOOD = "stderr-flood"
    NO_HANDSHAKE = "no-handshake"
    FAILING_LIST = "failing-list"
    MALFORMED_TOOL = "malformed-tool"
    STUCK_CURSOR = "stuck-cursor"
    TAMPERED_SKILL = "tampered-skill"
    DUPLICATE_REPLIES = "duplicate-replies"

    STDOUT_NOISE = "stdout-noise"
    IGNORE_SHUTDOWN = "ignore-shutdown"

    SESSION_EXPIRY = "session-expiry"
    GET_400 = "get-400"
    HTML_REPLY = "html-reply"
    HTML_CALL = "html-call"
    CUT_STREAM = "cut-stream"
    RESUME_STREAM = "resume-stream"

    BARE_CHALLENGE = "bare-challenge"
    NO_RESOURCE_METADATA = "no-resource-metadata"
    WRONG_RESOURCE = "wrong-resource"
    OPENID_ONLY = "openid-only"
    ISSUER_MISMATCH = "issuer-mismatch"
    NO_PKCE = "no-pkce"
    NO_REGISTRATION = "no-registration"
    WRONG_ISS = "wrong-iss"
    TOKEN_ERROR = "token-error"
    NO_NEW_REFRESH_TOKEN = "no-new-refresh-token"
    NO_RESOURCE_ON_REFRESH = "no-resource-on-refresh"


class Feature(StrEnum):
    """An extension of the OAuth server. README.md describes each."""

    DEVICE = "device"
    DPOP = "dpop"
    PAR = "par"
    JWT_GRANTS = "jwt-grants"


@dataclass(frozen=True)
class Options:
    transport: str
    port: int
    era: str
    schema: str
    demo: bool
    json_response: bool
    page_size: int | None
    skills: bool
    events: float | None
    bearer: str | None
    oauth: bool
    features: list[Feature]
    token_lifetime: int
    tls_cert: str | None
    tls_key: str | None
    faults: list[Fault]


def parse_options() -> Options:
    parser = argparse.ArgumentParser("python -m coco_mock", description="An MCP server for tests and demos.")
    add = parser.add_argument
    add("--transport", choices=["stdio", "http", "sse"], default="stdio")
    add("--port", type=int, default=0, help="port on 127.0.0.1 (default: any free one)")
    add("--era", choices=["both", "legacy", "modern"], default="both")
    add("--schema", choices=["v1", "v2"], default="v1", help="version of the contract")
    add("--demo", action="store_true", help="offer only the tools of the demo")
    add("--json-response", action="store_true", help="answer POSTs with JSON, never an event stream")
    add("--page-size", type=int, metavar="N", help="items on each page of a list")
    add("--skills", action="store_true", help="offer skills")
    add("--events", type=float, nargs="?", const=1.0, metavar="SECONDS", help="offer events, this far apart")
    guard = parser.add_mutually_exclusive_group()
    guard.add_argument("--bearer", metavar="TOKEN", help="require this token")
    guard.add_argument("--oauth", action="store_true", help="require a token from the built-in OAuth server")
    add("--oauth-feature", dest="features", action="append", default=[], type=Feature, choices=list(Feature))
    add("--token-lifetime", type=int, default=3600, metavar="SECONDS")
    add("--tls-cert", metavar="FILE")
    add("--tls-key", metavar="FILE")
    add("--fault", dest="faults", action="append", default=[], type=Fault, choices=list(Fault))
    options = Options(**vars(parser.parse_args()))
    if options.transport == "stdio" and (options.bearer or options.oauth or options.tls_cert):
        parser.error("--bearer, --oauth and --tls-cert need --transport http or sse")
    if options.transport == "sse" and options.era == "modern":
        parser.error("the modern era has no HTTP+SSE transport; use --transport http")
    if options.page_size is not None and options.page_size < 1:
        parser.error("--page-size must be at least 1")
    if options.events is not None and not options.events > 0:
        parser.error("--events must be above 0")
    return options
