"""Options that many commands share. They fill in the Invocation, from before or after the command."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from coco_tui import files, revisions
from coco_tui.cli import suggestions
from coco_tui.cli.invocation import Invocation
from coco_tui.errors import CocoError
from coco_tui.jsonvalue import Json, JsonError, loads
from coco_tui.oauth_settings import OAuthSettings
from coco_tui.server_spec import CLIENT_CAPABILITIES, LOG_LEVELS, parse_header, parse_variable

Command = TypeVar("Command", bound=Callable[..., Any])
Apply = Callable[[Invocation, Any], None]

FILE = click.Path(dir_okay=False, path_type=Path)
SOURCE = click.argument("source", shell_complete=suggestions.live_source)
SECONDS = click.FloatRange(min=0, min_open=True)
_UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "": 1}
_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)"


class SharedOption(click.Option):
    """Help lists these apart from a command's own options, under `heading`."""

    def __init__(self, heading: str, declaration: str, apply: Apply, **attributes: Any) -> None:
        def callback(context: click.Context, _option: click.Parameter, value: Any) -> None:
            if value is not None and value is not False and value != () and not context.resilient_parsing:
                apply(context.obj, value)

        flags = declaration.split()
        # A name of its own, so that it cannot collide with a command's parameter.
        name = "shared" + flags[-1].replace("-", "_")
        super().__init__([*flags, name], callback=callback, expose_value=False, **attributes)
        self.heading = heading


def setting(
    heading: str, declaration: str, name: str, convert: Callable[[Any], Any] | None = None, **attributes: Any
) -> SharedOption:
    """An option that overrides the field `name` of a live source's ServerSpec."""

    def apply(invocation: Invocation, value: Any) -> None:
        value = convert(value) if convert else value
        if isinstance(value, dict):
            value = invocation.settings.get(name, {}) | value
        invocation.settings[name] = value

    return SharedOption(heading, declaration, apply, **attributes)


def _oauth(
    declaration: str, name: str, words: str, convert: Callable[[Any], Any] | None = None, **attributes: Any
) -> SharedOption:
    """An option that turns OAuth on, and sets the field `name` of its settings, if there is one."""

    def apply(invocation: Invocation, value: Any) -> None:
        change = {name: convert(value) if convert else value} if name else {}
        invocation.settings["oauth"] = replace(invocation.settings.get("oauth", OAuthSettings()), **change)

    return SharedOption("OAuth options (each implies --oauth)", declaration, apply, help=words, **attributes)


def duration(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(rf"{_AMOUNT}|(?:{_AMOUNT}(?:us|ms|s|m|h))+", text):
        raise click.BadParameter("write seconds, or a duration such as 250ms or 1m30s.")
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(rf"{_AMOUNT}([a-z]*)", text))


def read_json_option(flag: str, text: str) -> Json:
    """JSON given as it is, as `@FILE`, or as `-` for stdin."""
    try:
        return loads(read_text_option(text))
    except JsonError as error:
        hint = "Give JSON in single quotes, @FILE, or - for stdin."
        raise CocoError(f"{flag} is not JSON: {error.message}", hint) from None


def read_text_option(text: str) -> str:
    if text == "-":
        return files.read_standard_input()
    return files.read_text(Path(text[1:])) if text.startswith("@") else text


def secret_from_environment(variable: str) -> str:
    if token := os.environ.get(variable, "").strip():
        return token
    # The name is not repeated: it may be a token given by mistake.
    raise CocoError(
        "the environment variable that should hold the secret is not set", "Give its name, and export it."
    )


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


def _attribute(name: str) -> Apply:
    return lambda invocation, value: setattr(invocation, name, value)


def _console_attribute(name: str) -> Apply:
    return lambda invocation, value: setattr(invocation.console, name, value)


def _roots(roots: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(root if "://" in root else os.path.abspath(root) for root in roots)


_GENERAL, _SERVER, _STDIO, _HTTP = "General options", "Server options", "Stdio options", "HTTP options"

DATABASE = SharedOption(
    _GENERAL, "--db", _attribute("database"), type=FILE, help="Use this database, and record in it."
)
GENERAL = [
    DATABASE,
    SharedOption(
        _GENERAL, "--compact", _console_attribute("compact"), is_flag=True, help="Print JSON on one line."
    ),
    SharedOption(
        _GENERAL,
        "--color",
        _console_attribute("color"),
        type=click.Choice(["auto", "always", "never"]),
        help="Colour the status lines.",
    ),
]
OAUTH = [
    _oauth("--oauth", "", "Sign in when the server asks. Without a terminal, fail at once.", is_flag=True),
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
        type=click.IntRange(1, 65535),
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
]
SERVER = [
    setting(
        _SERVER,
        "--protocol",
        "protocol",
        type=click.Choice(revisions.PROTOCOL_CHOICES),
        metavar="MODE",
        help="legacy, auto, modern or a revision's date. Unset: the handshake, then whatever works.",
    ),
    setting(
        _SERVER,
        "--timeout",
        "timeout",
        type=SECONDS,
        metavar="SECS",
        help="Wait this long for a reply or progress (60).",
    ),
    setting(
        _SERVER,
        "--max-time",
        "max_time",
        type=SECONDS,
        metavar="SECS",
        help="Overall limit for one request (600).",
    ),
    setting(
        _SERVER,
        "--startup-timeout",
        "startup_timeout",
        type=SECONDS,
        metavar="SECS",
        help="Limit for the handshake (120, or --timeout where that is given).",
    ),
    setting(
        _SERVER,
        "--log-level",
        "log_level",
        type=click.Choice(LOG_LEVELS),
        metavar="LEVEL",
        help="Ask for log messages.",
    ),
    setting(
        _SERVER,
        "--root",
        "roots",
        _roots,
        multiple=True,
        type=click.Path(readable=False),
        help="Offer a root. Repeatable.",
    ),
    setting(
        _SERVER,
        "--capabilities",
        "capabilities",
        _capabilities,
        metavar="LIST",
        help=f"Advertise only these: {','.join(CLIENT_CAPABILITIES)} or none.",
    ),
    setting(
        _SERVER, "--meta", "meta", _meta, metavar="JSON", help="Add these `_meta` fields to each request."
    ),
    setting(
        _STDIO,
        "-e --env",
        "env",
        lambda lines: dict(map(parse_variable, lines)),
        multiple=True,
        metavar="NAME=VALUE",
        help="Add to the server's environment. Repeatable.",
    ),
    setting(
        _STDIO,
        "--cwd",
        "cwd",
        os.path.abspath,
        metavar="DIR",
        type=click.Path(file_okay=False),
        help="Start the server in this folder.",
    ),
    setting(
        _HTTP,
        "-H --header",
        "headers",
        lambda lines: dict(map(parse_header, lines)),
        multiple=True,
        metavar="'NAME: VALUE'",
        help="Send a header. Repeatable.",
    ),
    setting(
        _HTTP,
        "--bearer-env",
        "bearer_token",
        secret_from_environment,
        metavar="VAR",
        help="Send the token in this variable.",
    ),
    setting(
        _HTTP,
        "--transport",
        "transport",
        type=click.Choice(["http", "sse"]),
        help="Pin streamable HTTP or HTTP+SSE.",
    ),
    setting(_HTTP, "--proxy", "proxy", metavar="URL", help="Use this proxy instead of the environment's."),
    setting(
        _HTTP,
        "--ca-file",
        "ca_file",
        os.path.abspath,
        type=FILE,
        help="Trust the certificates in this PEM file.",
    ),
    setting(
        _HTTP,
        "--insecure",
        "verify_tls",
        lambda _: False,
        is_flag=True,
        help="Do not verify the certificate.",
    ),
    setting(
        _HTTP,
        "--allow-insecure-token",
        "allow_insecure_token",
        is_flag=True,
        help="Send a token over plain http.",
    ),
    *OAUTH,
]
WATCH = setting(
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
        _attribute("answers"),
        type=FILE,
        help="Answer sampling and elicitation from a file.",
    ),
    SharedOption(
        _SERVER, "--events", _attribute("events"), is_flag=True, help="Print every wire message on stderr."
    ),
]


def formats(*names: str) -> list[SharedOption]:
    """`--format`, with `--json` and `--text` for short. The first name is the default."""

    def short(name: str) -> SharedOption:
        def apply(invocation: Invocation, _value: bool) -> None:
            invocation.format = name

        return SharedOption("Options", f"--{name}", apply, is_flag=True, help=f"Short for --format {name}.")

    choice = click.Choice(names)
    chooser = SharedOption(
        "Options", "--format", _attribute("format"), type=choice, help=f"Default: {names[0]}."
    )
    return [chooser, *(short(name) for name in names if name in ("json", "text"))]
