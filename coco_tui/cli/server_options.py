"""The options that say how to reach a live source."""

import os
from collections.abc import Callable
from typing import Any

import click

from coco_tui.cli.inputs import read_json_option
from coco_tui.cli.invocation import Invocation
from coco_tui.cli.options import (
    FILE,
    OAUTH_HEADING,
    SECONDS,
    SharedOption,
    WholeNumber,
    attribute,
    secret_from_environment,
)
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.protocol.frames import CLIENT_CAPABILITIES, LOG_LEVELS
from coco_tui.util.jsonvalue import Json

_SERVER, _STDIO, _HTTP = "Server options", "Stdio options", "HTTP options"


def _setting(
    heading: str, declaration: str, name: str, convert: Callable[[Any], Any] | None = None, **attributes: Any
) -> SharedOption:
    """Declare an option that overrides the field `name` of a live source's ServerSpec."""

    def apply(invocation: Invocation, value: Any) -> None:
        value = convert(value) if convert else value
        if isinstance(value, dict):
            value = invocation.settings.get(name, {}) | value
        invocation.settings[name] = value

    return SharedOption(heading, declaration, apply, **attributes)


def _oauth(
    declaration: str, name: str, words: str, convert: Callable[[Any], Any] | None = None, **attributes: Any
) -> SharedOption:
    """Declare an option that turns OAuth on and sets its field `name`, if one is given."""

    def apply(invocation: Invocation, value: Any) -> None:
        from dataclasses import replace

        from coco_tui.config.oauth_settings import OAuthSettings

        change = {name: convert(value) if convert else value} if name else {}
        invocation.settings["oauth"] = replace(invocation.settings.get("oauth", OAuthSettings()), **change)

    return SharedOption(OAUTH_HEADING, declaration, apply, help=words, **attributes)


def _variables(lines: tuple[str, ...]) -> dict[str, str]:
    from coco_tui.config.setting_syntax import parse_variable

    return dict(map(parse_variable, lines))


def _headers(lines: tuple[str, ...]) -> dict[str, str]:
    from coco_tui.config.setting_syntax import parse_header

    return dict(map(parse_header, lines))


def _meta(text: str) -> Json:
    if not isinstance(meta := read_json_option("--meta", text), dict):
        raise CocoError("--meta must be a JSON object")
    return meta


def _capabilities(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(",") if name.strip() not in ("", "none"))
    if unknown := set(names) - set(CLIENT_CAPABILITIES):
        raise CocoError(
            f"unknown client capability {min(unknown)!r}", f"Use {', '.join(CLIENT_CAPABILITIES)} or none."
        )
    return names


def _roots(roots: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(root if "://" in root else os.path.abspath(root) for root in roots)


_OAUTH = [
    _oauth("--oauth", "", "Sign in when the server asks. Without a terminal, fail at once.", is_flag=True),
    _oauth("--device", "device", "Sign in by entering a short code on any machine.", is_flag=True),
    _oauth(
        "--scope", "scopes", "Ask for these scopes. Repeatable.", " ".join, multiple=True, metavar="'A B'"
    ),
    _oauth("--client-id", "client_id", "Use this pre-registered client.", metavar="ID"),
    _oauth(
        "--client-secret-env",
        "client_secret",
        "Its secret is in this variable.",
        secret_from_environment,
        metavar="VAR",
    ),
    _oauth(
        "--client-key",
        "private_key_file",
        "It signs with this PEM key (private_key_jwt).",
        os.path.abspath,
        type=FILE,
    ),
    _oauth(
        "--client-credentials",
        "client_credentials",
        "Get tokens as the client itself, with nobody signing in.",
        is_flag=True,
    ),
    _oauth(
        "--client-metadata-url", "client_metadata_url", "Use a client ID metadata document.", metavar="URL"
    ),
    _oauth(
        "--callback-port",
        "callback_port",
        "Listen for the redirect on this port, for ssh -L.",
        type=WholeNumber(1, 65535),
        metavar="PORT",
    ),
    _oauth("--redirect-uri", "redirect_uri", "Pin the redirect's host, port and path.", metavar="URI"),
    _oauth("--issuer", "issuer", "Use this authorization server, whatever is listed.", metavar="URL"),
    _oauth("--resource", "resource", "Send this `resource` instead of the published one.", metavar="URI"),
    _oauth(
        "--omit-resource",
        "omit_resource",
        "Send no `resource` on refresh, or none at all.",
        type=click.Choice(["refresh", "always"]),
    ),
    _oauth(
        "--auth-param",
        "auth_params",
        "Add this to authorization and token requests. Repeatable.",
        _variables,
        multiple=True,
        metavar="NAME=VALUE",
    ),
    _oauth(
        "--assume-pkce", "assume_pkce", "Use S256 though the provider lists no PKCE method.", is_flag=True
    ),
    _oauth("--dpop", "dpop", "Bind tokens to a key, even if the server does not demand it.", is_flag=True),
    _oauth(
        "--par",
        "pushed_requests",
        "Push the authorization request. Default: where it may be needed.",
        type=click.Choice(["always", "never"]),
    ),
    _oauth(
        "--workload-token",
        "workload_token_file",
        "Get tokens with the platform's JWT in this file.",
        os.path.abspath,
        type=FILE,
    ),
    _oauth("--idp", "idp_issuer", "Get tokens through this company identity provider.", metavar="URL"),
    _oauth("--idp-client-id", "idp_client_id", "Coco's client at the identity provider.", metavar="ID"),
    _oauth(
        "--idp-client-secret-env",
        "idp_client_secret",
        "Its secret is in this variable.",
        secret_from_environment,
        metavar="VAR",
    ),
    _oauth(
        "--id-token",
        "id_token_file",
        "Use the ID token in this file, and do not sign in at --idp.",
        os.path.abspath,
        type=FILE,
    ),
]
SERVER = [
    _setting(
        _SERVER,
        "--protocol",
        "protocol",
        type=click.Choice(revisions.PROTOCOL_CHOICES),
        metavar="MODE",
        help="legacy, auto, modern or a revision's date. Default: the handshake first, then discovery.",
    ),
    _setting(
        _SERVER,
        "--timeout",
        "timeout",
        type=SECONDS,
        help="Wait this long for a reply or progress. Default: 60s.",
    ),
    _setting(
        _SERVER,
        "--max-time",
        "max_time",
        type=SECONDS,
        help="Overall limit for one request. Default: 10m.",
    ),
    _setting(
        _SERVER,
        "--startup-timeout",
        "startup_timeout",
        type=SECONDS,
        help="Limit for the handshake. Default: --timeout if given, or else 2m.",
    ),
    _setting(
        _SERVER,
        "--log-level",
        "log_level",
        type=click.Choice(LOG_LEVELS),
        metavar="LEVEL",
        help="Ask for log messages.",
    ),
    _setting(
        _SERVER,
        "--root",
        "roots",
        _roots,
        multiple=True,
        type=click.Path(readable=False),
        help="Offer a root. Repeatable.",
    ),
    _setting(
        _SERVER,
        "--capabilities",
        "capabilities",
        _capabilities,
        metavar="LIST",
        help=f"Advertise only these: {','.join(CLIENT_CAPABILITIES)} or none. Default: all but apps.",
    ),
    _setting(
        _SERVER, "--meta", "meta", _meta, metavar="JSON", help="Add these `_meta` fields to each request."
    ),
    _setting(
        _STDIO,
        "-e --env",
        "env",
        _variables,
        multiple=True,
        metavar="NAME=VALUE",
        help="Add to the server's environment. Repeatable.",
    ),
    _setting(
        _STDIO,
        "--cwd",
        "cwd",
        os.path.abspath,
        metavar="DIR",
        type=click.Path(file_okay=False),
        help="Start the server in this folder.",
    ),
    _setting(
        _HTTP,
        "-H --header",
        "headers",
        _headers,
        multiple=True,
        metavar="'NAME: VALUE'",
        help="Send a header. Repeatable.",
    ),
    _setting(
        _HTTP,
        "--bearer-env",
        "bearer_token",
        secret_from_environment,
        metavar="VAR",
        help="Send the token in this variable.",
    ),
    _setting(
        _HTTP,
        "--transport",
        "transport",
        type=click.Choice(["http", "sse"]),
        help="Pin streamable HTTP or HTTP+SSE.",
    ),
    _setting(_HTTP, "--proxy", "proxy", metavar="URL", help="Use this proxy instead of the environment's."),
    _setting(
        _HTTP,
        "--ca-file",
        "ca_file",
        os.path.abspath,
        type=FILE,
        help="Trust the certificates in this PEM file.",
    ),
    _setting(
        _HTTP, "--cert", "cert_file", os.path.abspath, type=FILE, help="Present this PEM client certificate."
    ),
    _setting(
        _HTTP, "--key", "key_file", os.path.abspath, type=FILE, help="Its key, unless --cert holds that too."
    ),
    _setting(
        _HTTP,
        "--insecure",
        "verify_tls",
        lambda _: False,
        is_flag=True,
        help="Do not verify the certificate.",
    ),
    _setting(
        _HTTP,
        "--allow-insecure-token",
        "allow_insecure_token",
        is_flag=True,
        help="Send a token over plain http.",
    ),
    *_OAUTH,
]
WATCH = _setting(
    _STDIO,
    "--watch",
    "watch",
    lambda paths: tuple(map(os.path.abspath, paths)),
    type=click.Path(exists=True),
    multiple=True,
    help="Restart the server when this file or folder changes. Repeatable.",
)
LIVE = [
    *SERVER,
    SharedOption(
        _SERVER,
        "--answers",
        attribute("answers"),
        type=FILE,
        help="Answer sampling and elicitation from a file.",
    ),
    SharedOption(
        _SERVER, "--events", attribute("events"), is_flag=True, help="Print every wire message on stderr."
    ),
]
