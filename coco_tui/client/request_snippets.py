"""Formats a request for use elsewhere: as JSON-RPC, as a `curl` command or as a `coco-mcp --cli` command.

A request is a Call, on a connection that is live, or the bytes of a frame from its log.
"""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import count
from urllib.parse import quote, urlsplit

from coco_tui.client import request_metadata, tool_validation
from coco_tui.client import shell_quoting as shell
from coco_tui.client.authorizer import has_own_token
from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, OPERATIONS, RAW_FRAME, READ_RESOURCE, Call
from coco_tui.client.connection import Connection
from coco_tui.client.secret_variables import TOKEN, secrets_to_variables
from coco_tui.config.server_spec import ServerSettings, ServerSpec
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.protocol.primitives import schema_list_of
from coco_tui.schema.errors import UnusableSchema
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_object, as_text, dumps, loads
from coco_tui.util.text import sanitize

Request = Call | bytes

_COMMANDS = {CALL_TOOL: "call", READ_RESOURCE: "read", GET_PROMPT: "prompt"}
_FLAGS = {
    "protocol": "--protocol",
    "timeout": "--timeout",
    "max_time": "--max-time",
    "startup_timeout": "--startup-timeout",
    "log_level": "--log-level",
    "transport": "--transport",
    "proxy": "--proxy",
    "allow_insecure_token": "--allow-insecure-token",
}
_OAUTH_FLAGS = {
    "client_id": "--client-id",
    "private_key_file": "--client-key",
    "client_metadata_url": "--client-metadata-url",
    "client_credentials": "--client-credentials",
    "scopes": "--scope",
    "issuer": "--issuer",
    "redirect_uri": "--redirect-uri",
    "callback_port": "--callback-port",
    "resource": "--resource",
    "omit_resource": "--omit-resource",
    "device": "--device",
    "dpop": "--dpop",
    "pushed_requests": "--par",
    "assume_pkce": "--assume-pkce",
    "workload_token_file": "--workload-token",
    "idp_issuer": "--idp",
    "idp_client_id": "--idp-client-id",
    "id_token_file": "--id-token",
}


def jsonrpc_text(connection: Connection, request: Request) -> str:
    """Return the request on one line. A call takes the session's next id, so that none is used twice."""
    if isinstance(request, Call) and request.method != RAW_FRAME:
        session = connection.live
        has_progress = request.name is not None and request.method in OPERATIONS
        frame = session.compose(
            request.method, request.params, session.channel.next_id(), progress=has_progress
        )
        request = dumps(frame).encode()
    elif isinstance(request, Call):
        request = as_text(request.arguments).encode(errors="backslashreplace")
    try:
        loads(request)
    except JsonError:
        return sanitize(connection.masker.strict.text(request.decode(errors="backslashreplace")))
    # In JSON these can only be layout.
    return sanitize(re.sub("[\t\r\n]+", " ", connection.masker.strict.json(request).decode().strip()))


def curl_line(connection: Connection, request: Request) -> str:
    from coco_tui.client.transports.network import is_loopback
    from coco_tui.client.transports.streamable_http import POST_HEADERS

    spec = secrets_to_variables(connection.spec, shell.variable)
    kind = connection.live.channel.transport.kind if connection.is_connected else spec.transport
    if not spec.url or kind == "sse":
        reason = "HTTP+SSE answers on another connection" if spec.url else "this server speaks stdio"
        raise CocoError(f"curl cannot send this: {reason}", "Copy the coco-mcp line instead.")
    if connection.uses_dpop:
        reason = "each request needs a DPoP proof, signed by Coco's key"
        raise CocoError(f"curl cannot send this: {reason}", "Copy the coco-mcp line instead.")
    body = _masks_to_variables(jsonrpc_text(connection, request))
    has_token = spec.bearer_token or ((spec.oauth or connection.is_signed_in) and not has_own_token(spec))
    headers = {
        **POST_HEADERS,
        **({"Authorization": f"Bearer {shell.variable(TOKEN)}"} if has_token else {}),
        **_protocol_headers(connection, _message(body)),
        **spec.headers,
    }
    words = ["curl", "-sSN", quote(spec.url, safe="%/:?#[]@!$&'()*+,;=")]
    if "[" in spec.url or "]" in spec.url:
        words.append("--globoff")
    for name, value in {name.lower(): (name, value) for name, value in headers.items()}.values():
        # With a colon and no value, curl would leave the header out.
        words += ["-H", f"{name}: {value}" if value else f"{name};"]
    if spec.proxy:
        words += ["--proxy", spec.proxy, "--noproxy", ""]
    elif is_loopback(urlsplit(connection.spec.url).hostname or ""):
        words += ["--noproxy", "*"]
    words += _tls_flags(spec, "--cacert")
    if shell.is_too_long(body):
        return _line(connection, [*words, "--data-binary", "@-"], body)
    return _line(connection, [*words, "--data-raw", body])


def cli_line(connection: Connection, request: Request) -> str:
    """Return a command that gives the server in full, since a saved name means nothing elsewhere."""
    spec = secrets_to_variables(connection.spec, shell.variable)
    if isinstance(request, Call) and request.method != RAW_FRAME:
        call = request
    else:
        text = jsonrpc_text(connection, request)
        call = _call_in(_message(text), connection.spec) or Call(RAW_FRAME, arguments=text)
    command, *words = _request_words(connection, call)
    piped = ""
    if words and shell.is_too_long(words[-1]):
        piped, words[-1] = words[-1], "-"
    spec = replace(spec, timeout=call.timeout or spec.timeout)
    return _line(connection, ["coco-mcp", "--cli", command, *source_words(spec, words)], piped)


def source_words(
    spec: ServerSettings, words: list[str], source: str = "", given: Collection[str] = ()
) -> list[str]:
    """Return a command's source, then `words`, then the options and the server's command.

    `source` names a server whose address the settings lack. Those in `given` are written even at their
    defaults, since they may override a saved value.
    """
    ending = ["--", *spec.command] if spec.command else []
    return [source or spec.url or "stdio", *words, *_settings_flags(spec, given), *ending]


def _line(connection: Connection, words: list[str], piped: str = "") -> str:
    """Join the words for a shell, masking secrets wherever they are, even in a tool's name."""
    *words, piped = _masks_to_variables("\0".join(map(connection.masker.text, [*words, piped]))).split("\0")
    return shell.line(words, piped)


def _masks_to_variables(text: str) -> str:
    """Replace each mask with its own variable, since two masks may hide different secrets."""
    numbers = count(text.count(shell.MASKED) + 1)
    return re.sub(re.escape(MASK), lambda _: shell.variable(f"{shell.MASKED}{next(numbers)}"), text)


def _message(text: str) -> JsonObject:
    with suppress(JsonError):
        return as_object(loads(text))
    return {}


def _definition(connection: Connection, name: str, kind: str = "tools") -> JsonObject:
    item = connection.lists[kind].find(name) if kind in connection.lists else None
    return item.definition if item else {}


def _protocol_headers(connection: Connection, message: JsonObject) -> dict[str, str]:
    params = as_object(message.get("params"))
    # A modern request names its own revision, so it outlives its connection.
    revision = as_text(as_object(params.get("_meta")).get(f"{META_PREFIX}protocolVersion"))
    if revision.isascii() and revision.isprintable() and revision:
        entry = _definition(connection, as_text(params.get("name")), schema_list_of(message.get("method")))
        return request_metadata.mirrored_headers(message, revision, entry.get("inputSchema"))
    if message.get("method") == "initialize" or not connection.is_connected:
        return {}
    session = connection.live
    return session.channel.transport.session_headers() | (
        session.headers_for(message) if "method" in message else {}
    )


def _call_in(message: JsonObject, spec: ServerSettings) -> Call | None:
    """Return a frame's request as a Call, without the fields that a session adds by itself."""
    method, params = message.get("method"), message.get("params")
    if not isinstance(method, str) or "id" not in message or not _is_plain_word(method):
        return None
    if isinstance(params, dict) and isinstance(meta := params.get("_meta"), dict):
        added = {"progressToken", *request_metadata.request_meta("", {}, "any"), *spec.meta}
        own = {name: value for name, value in meta.items() if name not in added}
        params = {name: value for name, value in params.items() if name != "_meta"}
        params |= {"_meta": own} if own else {}
    members = as_object(params)
    named = Call(
        method, as_text(members.get("uri" if method == READ_RESOURCE else "name")), members.get("arguments")
    )
    return named if method in OPERATIONS and named.params == params else Call(method, arguments=params)


def _request_words(connection: Connection, call: Call) -> list[str]:
    """Return the command and the words that follow its source. Any JSON comes last."""

    redactor = connection.masker.strict
    if call.name is not None:
        name, arguments = redactor.call(call.name, call.arguments)
        call = call._replace(name=name, arguments=arguments)

    def json_word(value: Json) -> str:
        return sanitize(dumps(redactor.value(value)))

    if call.method == RAW_FRAME:
        # Beginning with @, or as a lone -, it would name a file.
        padding = " " if call.arguments.startswith(("@", "-")) else ""
        return ["send", "--frame", padding + call.arguments]
    if call.name is None or not _fits_its_command(call):
        return ["send", call.method, *([] if call.params is None else ["--params", json_word(call.params)])]
    words = [_COMMANDS[call.method], call.name, *(["--task"] if call.as_task else [])]
    if call.method == CALL_TOOL:
        with suppress(UnusableSchema):
            if tool_validation.argument_violations(_definition(connection, call.name), call.arguments or {}):
                words.append("--no-validate")
    return [*words, "--args", json_word(call.arguments)] if as_object(call.params).get("arguments") else words


def _fits_its_command(call: Call) -> bool:
    """Return whether `call`, `read` or `prompt` would send this call unchanged."""
    if call.method not in OPERATIONS or not _is_plain_word(call.name or ""):
        return False
    if call.method == GET_PROMPT and not all(
        isinstance(each, str) for each in as_object(call.arguments).values()
    ):
        return False
    return call.arguments is None or isinstance(call.arguments, dict)


def _is_plain_word(text: str) -> bool:
    return bool(text) and text.isprintable() and not text.startswith("-") and not shell.is_too_long(text)


def _settings_flags(spec: ServerSettings, given: Collection[str]) -> list[str]:
    usual = ServerSpec()
    words = _changed_flags(_FLAGS, vars(spec), vars(usual) | dict.fromkeys(given))
    if "capabilities" in given or spec.capabilities not in (
        usual.capabilities,
        tuple(each for each in usual.capabilities if each != "roots"),
    ):
        words += ["--capabilities", ",".join(spec.capabilities) or "none"]
    words += [word for root in spec.roots for word in ("--root", root)]
    words += ["--meta", sanitize(dumps(spec.meta))] if spec.meta else []
    if not spec.url:
        folder = os.path.expanduser(spec.cwd) or spec.default_cwd
        words += ["--cwd", folder] if spec.cwd or folder not in ("", os.getcwd()) else []
        words += [word for name, value in spec.env.items() for word in ("-e", f"{name}={value}")]
    if spec.command:
        return words
    words += [word for name, value in spec.headers.items() for word in ("-H", f"{name}: {value}")]
    words += ["--bearer-env", TOKEN] if spec.bearer_token else []
    if spec.oauth:
        words += ["--oauth", *_changed_flags(_OAUTH_FLAGS, vars(spec.oauth), vars(type(spec.oauth)()))]
        words += ["--client-secret-env", "MCP_CLIENT_SECRET"] if spec.oauth.client_secret else []
        words += ["--idp-client-secret-env", "MCP_IDP_CLIENT_SECRET"] if spec.oauth.idp_client_secret else []
        words += [
            word for pair in spec.oauth.auth_params.items() for word in ("--auth-param", "=".join(pair))
        ]
    return words + _tls_flags(spec, "--ca-file")


def _changed_flags(flags: dict[str, str], values: JsonObject, usual: JsonObject) -> list[str]:
    words: list[str] = []
    for name, flag in flags.items():
        if values[name] != usual[name]:
            words += [flag] if values[name] is True else [flag, str(values[name])]
    return words


def _tls_flags(spec: ServerSettings, ca_flag: str) -> list[str]:
    files = {
        ca_flag: spec.ca_file if spec.verify_tls else "",
        "--cert": spec.cert_file,
        "--key": spec.key_file,
    }
    words = [word for flag, file in files.items() if file for word in (flag, os.path.expanduser(file))]
    return words if spec.verify_tls else ["--insecure", *words]
