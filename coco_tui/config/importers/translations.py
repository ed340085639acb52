"""Rewrites the entries of Goose, Continue and mcporter in the keys that the other clients share."""

import re
from collections.abc import Iterator

from coco_tui.config import placeholder_syntax
from coco_tui.config.importers.entries import OWN_KEY, DeclaredServer, declared_input, default_text
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, map_strings
from coco_tui.util.lazy_pattern import lazy_pattern

MCPORTER_KEYS = {"baseUrl", "base_url", "bearerTokenEnv", "oauthRedirectUrl", "tokenCacheDir", "lifecycle"}

_GOOSE_TYPES = ("stdio", "sse", "streamable_http", "inline_python")
_GOOSE_VARIABLE = lazy_pattern(r"\$(?:\{ *(\w+) *\}|([A-Za-z_]\w*))")
_CONTINUE_SECRET = lazy_pattern(r"\$\{\{ *secrets\.([\w./-]+) *\}\}")
# Each of mcporter's keys, in camel or snake case, and the shared one.
_MCPORTER_NAMES = {
    "baseurl": "baseUrl",
    "serverurl": "serverUrl",
    "executable": "command",
    "bearertoken": "bearer_token",
    "bearertokenenv": "bearer_token_env_var",
}
_MCPORTER_OAUTH = {
    "oauthclientid": "client_id",
    "oauthclientsecret": "client_secret",
    "oauthredirecturl": "redirect_uri",
    "oauthscope": "scopes",
}


def goose_servers(extensions: Json) -> Iterator[DeclaredServer]:
    """Read a config's map of extensions, or a recipe's list. Those that are part of Goose are no servers."""
    listed = [(as_text(as_object(each).get("name")), each) for each in as_list(extensions)]
    for name, extension in (*as_object(extensions).items(), *listed):
        extension = as_object(extension)
        if extension.get("type") == "inline_python":
            yield DeclaredServer(name, problem="its code is inside the config, so save it as a script")
        elif extension.get("type") in _GOOSE_TYPES or "cmd" in extension:
            yield _goose_server(name, extension)


def _goose_server(name: str, extension: JsonObject) -> DeclaredServer:
    # Goose takes these from the environment, or else from its own keyring.
    secrets = [each for each in map(as_text, as_list(extension.get("env_keys"))) if each.isidentifier()]
    questions = {f"env:{each}": {"password": True} for each in secrets}
    variables = extension.get("envs") or {}
    entry = extension | {"command": extension.get("cmd"), "url": extension.get("uri"), "env": variables}
    if not entry["url"]:
        if isinstance(variables, dict):
            entry["env"] = variables | {each: f"${{{each}}}" for each in secrets}
        dialect = placeholder_syntax.STANDARD if secrets else placeholder_syntax.BLANKS
        return DeclaredServer(name, entry, questions, dialect=dialect)

    def reference(match: re.Match[str]) -> str:
        variable = match[1] or match[2]
        if variable in secrets:
            return f"${{{variable}}}"
        if variable not in as_object(variables):
            return match[0]
        questions[variable] = declared_input({"default": default_text(variables[variable])})
        return f"${{input:{variable}}}"

    for key in ("url", "headers"):
        entry[key] = map_strings(entry.get(key), lambda text: _GOOSE_VARIABLE.sub(reference, text))
    if extension.get("client_id"):
        secret = as_text(extension.get("client_secret_key"))
        entry["oauth"] = {"client_id": extension["client_id"], "client_secret": secret and f"${{{secret}}}"}
    elif not extension.get("scopes"):
        entry.pop("scopes", None)
    return DeclaredServer(name, entry, questions)


def continue_servers(blocks: Json) -> Iterator[DeclaredServer]:
    """Read Continue's `mcpServers`, a list in which each entry has its name."""
    for number, block in enumerate(as_list(blocks), 1):
        if not isinstance(block, dict):
            yield DeclaredServer(f"entry {number}", problem="the entry is not an object")
        elif "uses" in block:
            problem = "it refers to a block that is kept elsewhere, so import that block's YAML"
            yield DeclaredServer(as_text(block["uses"]), problem=problem)
        else:
            yield _continue_server(block)


def _continue_server(block: JsonObject) -> DeclaredServer:
    server = DeclaredServer(default_text(block.get("name")))

    def note_secrets(text: str) -> str:
        server.questions |= {name: {"password": True} for name in _CONTINUE_SECRET.findall(text)}
        return text

    map_strings(block, note_secrets)
    options = as_object(block.get("requestOptions"))
    certificate, bundles = as_object(options.get("clientCertificate")), options.get("caBundlePath")
    if len(as_list(bundles)) > 1:
        server.notes.append("only the first caBundlePath is used: join the files into one")
    server.notes += [
        f"requestOptions.{key} is not used" for key in ("noProxy", "extraBodyProperties") if options.get(key)
    ]
    if certificate.get("passphrase"):
        server.notes.append("the certificate's passphrase is not used: give a key that has none")
    own = {
        "verify_tls": False if default_text(options.get("verifySsl")).lower() == "false" else None,
        "ca_file": next(iter(bundles), None) if isinstance(bundles, list) else bundles,
        "proxy": options.get("proxy"),
        "cert_file": certificate.get("cert"),
        "key_file": certificate.get("key"),
    }
    shared = {
        "headers": options.get("headers"),
        "timeout": options.get("timeout"),
        "bearer_token": block.get("apiKey"),
        OWN_KEY: _given(own) or None,
    }
    server.entry = block | _given(shared)
    return server


def mcporter_entry(written: Json) -> Json:
    """Rewrite one entry of mcporter's config."""
    if not isinstance(written, dict):
        return written
    entry: JsonObject = {}
    oauth: JsonObject = {}
    for key, value in map_strings(written, _braced_variable).items():
        plain = key.replace("_", "").lower()
        if plain in _MCPORTER_OAUTH:
            oauth[_MCPORTER_OAUTH[plain]] = value
        elif plain == "oauthclientsecretenv":
            oauth["client_secret"] = f"${{{as_text(value)}}}"
        elif key != "args" or value:
            entry[_MCPORTER_NAMES.get(plain, key)] = value
    if oauth or as_text(entry.get("auth")).lower() == "oauth":
        entry["oauth"] = oauth
    return entry


def _braced_variable(text: str) -> str:
    return re.sub(r"\A\$env:(\w+)\Z", r"${env:\1}", text)


def _given(members: JsonObject) -> JsonObject:
    return {key: value for key, value in members.items() if value is not None}
