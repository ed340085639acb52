"""Defines the schema of the settings form, and converts between its values and a `ServerSpec`."""

import os
from dataclasses import fields, replace

from coco_tui.config.oauth_settings import FILE_FIELDS, OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.config.setting_syntax import is_url, parse_header, parse_variable, split_command
from coco_tui.protocol import revisions
from coco_tui.protocol.frames import CLIENT_CAPABILITIES, DEFAULT_CAPABILITIES, LOG_LEVELS
from coco_tui.util.jsonvalue import Json, JsonObject

ADDRESS = "server"
HINTS = {
    ADDRESS: "command line or URL",
    "name": "optional",
    "cwd": "folder",
    "env": "NAME=value",
    "watch": "restart on change",
    "headers": "Name: value",
    "oauth": "sign-in",
    "network": "transport, TLS, proxy",
    "client": "capabilities, roots, log level",
    "timeouts": "seconds",
}
_DEFAULTS = ServerSpec()
_SPEC_FIELDS = [field.name for field in fields(ServerSpec)]
_NOT_IN_FORM = ("default_cwd", "placeholders", "origin", "questions")


def _text(description: str, **keywords: Json) -> JsonObject:
    return {"type": "string", "description": description, **keywords}


def _lines(description: str) -> JsonObject:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _switch(default: bool, description: str) -> JsonObject:
    return {"type": "boolean", "default": default, "description": description}


def _seconds(name: str, description: str) -> JsonObject:
    return {
        "type": "number",
        "exclusiveMinimum": 0,
        "default": getattr(_DEFAULTS, name),
        "description": description,
    }


def _group(description: str, **properties: JsonObject) -> JsonObject:
    return {"type": "object", "description": description, "properties": properties}


_FIRST = {
    ADDRESS: _text("A command line, split as a shell would but with nothing expanded; or an http(s):// URL."),
    "name": _text("Left empty, it goes by the name that it reports."),
}
_STDIO = {
    "cwd": _text("The folder in which it starts."),
    "env": _lines("NAME=value, added to your own environment. Secrets go to the secret store."),
    "env_file": _text("A .env file, read at each connect."),
    "watch": _lines("Files or folders. When one changes, the server restarts."),
}
_HTTP = {
    "bearer_token": _text(
        "Sent as `Authorization: Bearer …`, and kept in the secret store.", format="password"
    ),
    "headers": _lines("Name: value"),
    "oauth": _group(
        "Sign in with OAuth. Coco discovers the provider and registers itself, unless told otherwise.",
        enabled=_switch(False, "Sign in when the server asks for it. Any other field here implies it."),
        device=_switch(False, "Sign in by entering a short code on any machine."),
        scopes=_text("Separated by spaces. Unset, those that the server names."),
        client_id=_text("Of a client that is already registered."),
        client_secret=_text("Kept in the secret store.", format="password"),
        private_key_file=_text("A PEM key for private_key_jwt, in place of a secret."),
        client_metadata_url=_text("The address of a client ID metadata document."),
        client_credentials=_switch(False, "Get tokens as the client itself, with nobody signing in."),
        callback_port={"type": "integer", "description": "Fix it to forward it with ssh -L."},
        redirect_uri=_text("Where the provider insists on an exact one."),
        issuer=_text("The authorization server to use, whatever the MCP server lists."),
        resource=_text("Sent in place of the resource that the server publishes."),
        omit_resource={"enum": ["refresh", "always"], "description": "For providers that refuse `resource`."},
        auth_params=_lines("NAME=value, added to authorization and token requests, such as an audience."),
        assume_pkce=_switch(False, "Use S256 though the provider lists no PKCE method, as with Entra."),
        dpop=_switch(False, "Bind tokens to a key, even if the server does not demand it."),
        pushed_requests={"enum": ["always", "never"], "description": "Unset: where they may be needed."},
        workload_token_file=_text("Holds the platform's JWT, for workload identity. Read at each use."),
        idp_issuer=_text("The company's identity provider, for enterprise-managed authorization."),
        idp_client_id=_text("Coco's client at the identity provider."),
        idp_client_secret=_text("Its secret, kept in the secret store.", format="password"),
        id_token_file=_text("Holds an ID token, in place of a sign-in at the identity provider."),
    ),
    "network": _group(
        "The transport, certificates and proxy.",
        transport={"enum": ["http", "sse"], "description": "Unset: streamable HTTP, then HTTP+SSE."},
        ca_file=_text("A PEM file of certificates to trust in place of the system's."),
        cert_file=_text("A PEM client certificate to present."),
        key_file=_text("Its key, unless the certificate's file holds that too."),
        verify_tls=_switch(True, "False accepts any certificate."),
        proxy=_text("A URL. Unset: HTTPS_PROXY and its kin."),
        allow_insecure_token=_switch(False, "Send tokens over plain http to a host that is not loopback."),
    ),
}
_LAST = {
    "protocol": {
        "enum": list(revisions.PROTOCOL_CHOICES),
        "description": "By default Coco tries the handshake, then discovery. auto tries discovery first.",
    },
    "client": _group(
        "What Coco offers the server.",
        **{name: _switch(name in DEFAULT_CAPABILITIES, f"Advertise {name}.") for name in CLIENT_CAPABILITIES},
        root_list=_lines("Folders or URIs to offer as roots."),
        log_level={"enum": list(LOG_LEVELS), "description": "The least severe messages to ask for."},
        answers=_lines("NAME=value, for an imported server's placeholders. Remove one to be asked again."),
        meta={"type": "object", "description": "Added to the `_meta` of every request."},
    ),
    "timeouts": _group(
        "In seconds.",
        timeout=_seconds("timeout", "For a reply. Progress starts it again."),
        max_time=_seconds("max_time", "For one request in all, whatever its progress."),
        startup_timeout=_seconds(
            "startup_timeout", "For the handshake. A first launch may download packages."
        ),
    ),
    "enabled": _switch(True, "False leaves it out of whatever runs on all servers."),
}


def settings_schema(is_http: bool) -> JsonObject:
    return {
        "type": "object",
        "properties": _FIRST | (_HTTP if is_http else _STDIO) | _LAST,
        "required": [ADDRESS],
    }


def form_values(spec: ServerSpec) -> JsonObject:
    """Return the form's values for the settings that differ from the defaults."""
    flat: JsonObject = {
        name: list(value) if isinstance(value, tuple) else value for name, value in spec.to_json().items()
    }
    flat[ADDRESS] = spec.address
    flat["env"] = [f"{name}={value}" for name, value in spec.env.items()]
    flat["headers"] = [f"{name}: {value}" for name, value in spec.headers.items()]
    flat["answers"] = [f"{key}={value}" for key, value in spec.answers.items()]
    flat["root_list"] = flat.pop("roots", [])
    flat |= {name: name in spec.capabilities for name in set(DEFAULT_CAPABILITIES) ^ set(spec.capabilities)}
    if spec.oauth:
        flat["oauth"]["auth_params"] = [f"{name}={value}" for name, value in spec.oauth.auth_params.items()]
        flat["oauth"] = {"enabled": True} | {name: value for name, value in flat["oauth"].items() if value}

    def pick(schema: JsonObject) -> JsonObject:
        values = {
            name: pick(field) if "properties" in field and name != "oauth" else flat.get(name)
            for name, field in schema["properties"].items()
        }
        return {name: value for name, value in values.items() if value not in (None, "", [], {})}

    return pick(settings_schema(bool(spec.url)))


def spec_from(values: JsonObject, previous: ServerSpec) -> ServerSpec:
    """Build settings from valid `values`. What the form does not show is kept from `previous`."""
    flat = values | values.get("network", {}) | values.get("client", {}) | values.get("timeouts", {})
    address = flat[ADDRESS].strip()
    oauth = {
        name: value for name, value in flat.get("oauth", {}).items() if name in _HTTP["oauth"]["properties"]
    }
    has_oauth = oauth.pop("enabled", any(oauth.values()))
    oauth |= {name: _path(oauth.get(name, "")) for name in FILE_FIELDS}
    oauth["auth_params"] = dict(map(parse_variable, oauth.get("auth_params", [])))
    kept = {name: getattr(previous, name) for name in _NOT_IN_FORM}
    return replace(
        ServerSpec(**{name: flat[name] for name in _SPEC_FIELDS if name in flat} | kept),
        name=flat.get("name", "").strip(),
        url=address if is_url(address) else "",
        command=() if is_url(address) else split_command(address.removeprefix("stdio:")),
        cwd=_path(flat.get("cwd", "")),
        default_cwd="" if is_url(address) else previous.default_cwd or os.getcwd(),
        env_file=_path(flat.get("env_file", "")),
        ca_file=_path(flat.get("ca_file", "")),
        cert_file=_path(flat.get("cert_file", "")),
        key_file=_path(flat.get("key_file", "")),
        env=dict(map(parse_variable, flat.get("env", []))),
        headers=dict(map(parse_header, flat.get("headers", []))),
        answers=dict(map(parse_variable, flat.get("answers", []))),
        bearer_token=flat.get("bearer_token", "").strip(),
        oauth=OAuthSettings(**oauth) if has_oauth else None,
        capabilities=tuple(
            name for name in CLIENT_CAPABILITIES if flat.get(name, name in DEFAULT_CAPABILITIES)
        ),
        watch=tuple(map(_path, flat.get("watch", ()))),
        roots=tuple(flat.get("root_list", ())),
    )


def _path(text: str) -> str:
    """Resolve a typed path. An imported server's placeholder is left until it connects."""
    return text if not text or text.startswith(("$", "{")) else os.path.abspath(os.path.expanduser(text))
