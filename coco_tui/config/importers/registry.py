"""Turns the MCP registry's server.json into config entries, one for each package and remote."""

import re
from collections import Counter

from coco_tui.config.importers.entries import DeclaredServer, declared_input, default_text
from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text
from coco_tui.util.lazy_pattern import lazy_pattern

# For each kind of package, the programs that can run it. The first is the default.
_RUNNERS = {"npm": ("npx", "bunx"), "pypi": ("uvx",), "oci": ("docker", "podman"), "nuget": ("dnx",)}
_INDEX_OPTIONS = {"npm": "--registry", "pypi": "--default-index", "nuget": "--source"}
_PUBLIC_INDEX = lazy_pattern(r"https://(registry\.npmjs\.org|pypi\.org|api\.nuget\.org|docker\.io)(/|$)")
_VARIABLE = lazy_pattern(r"(\$?)\{([A-Za-z_][\w.-]*)\}")
# A named argument with none of these is a flag that takes no value.
_VALUE_KEYS = {"value", "default", "description", "format", "choices", "placeholder", "valuehint", "issecret"}
_RUNNER_FLAGS = ("run", "-i", "--interactive", "--rm", "-y", "--yes")


def declared_servers(document: JsonObject) -> list[DeclaredServer]:
    """Read a server.json, or a reply of the registry's API that holds some. Other JSON gives nothing."""
    found: list[DeclaredServer] = []
    names: Counter[str] = Counter()
    for listed in map(as_object, as_list(document.get("servers")) or [document]):
        server = as_object(listed.get("server")) or listed
        packages = [each for each in _items(server.get("packages")) if _package_kind(each)]
        remotes = [each for each in _items(server.get("remotes")) if _transport(each) and "url" in each]
        name, is_first = _short_name(as_text(server.get("name"))), True
        for way in (*packages, *remotes) if name else ():
            reader = _PackageReader(DeclaredServer(f"{name}-{_package_kind(way) or 'remote'}"))
            declared = reader.declared
            try:
                declared.entry = reader.package(way) if _package_kind(way) else reader.remote(way)
            except CocoError as error:
                declared.problem = error.message
            if is_first and not declared.problem:
                declared.name, is_first = name, False
            names[declared.name] += 1
            if (count := names[declared.name]) > 1:
                declared.name += f"-{count}"
            found.append(declared)
    return found


class _PackageReader:
    """Reads one package or remote. What the user has to supply becomes an `${input:…}`."""

    def __init__(self, declared: DeclaredServer) -> None:
        self.declared = declared

    def remote(self, remote: JsonObject) -> JsonObject:
        url = self._template(as_text(remote["url"]), remote, asks_undeclared=True)
        headers = self._named_values(remote.get("headers"), are_headers=True)
        return {"type": _transport(remote), "url": url, "headers": headers}

    def package(self, package: JsonObject) -> JsonObject:
        kind = _package_kind(package)
        identifier = as_text(package.get("identifier") or package.get("name"))
        if kind not in _RUNNERS:
            raise CocoError(f"Coco starts {', '.join(_RUNNERS)} packages, and this is of another kind")
        if not identifier or identifier.startswith("-"):
            raise CocoError("its package has no usable identifier")
        if _transport(_fields(package.get("transport"))) not in ("", "stdio"):
            raise CocoError("its package serves HTTP, so start it yourself and add its URL")
        runner = as_text(package.get("runtimehint")) or _RUNNERS[kind][0]
        if runner not in _RUNNERS[kind]:
            runner = _RUNNERS[kind][0]
            self.declared.notes.append(f"runtimeHint is not used: Coco starts the package with {runner}")
        options = self._arguments(package.get("runtimearguments"), skipped=_RUNNER_FLAGS)
        arguments = self._arguments(package.get("packagearguments"))
        env = self._named_values(package.get("environmentvariables"))
        version, index = as_text(package.get("version")), as_text(package.get("registrybaseurl")).rstrip("/")
        index = "" if _PUBLIC_INDEX.match(index) else index
        if kind == "oci":
            # A container inherits nothing, so each declared variable is handed on by name.
            names = filter(
                None, (as_text(each.get("name")) for each in _items(package.get("environmentvariables")))
            )
            options = ["run", "-i", "--rm", *options, *(word for name in names for word in ("-e", name))]
            target = [_image(identifier, version, index)]
        else:
            if index:
                is_bare = kind == "pypi" and not index.endswith("/simple")
                options = [_INDEX_OPTIONS[kind], f"{index}/simple" if is_bare else index, *options]
            target = [f"{identifier}@{version}" if version and "--from" not in options else identifier]
        if runner == "npx":
            options = ["-y", *options]
        if runner == "dnx":
            target += ["--yes", "--"]
        return {"command": runner, "args": [*options, *target, *arguments], "env": env}

    def _arguments(self, declared: Json, skipped: tuple[str, ...] = ()) -> list[str]:
        words: list[str] = []
        for number, item in enumerate(_items(declared), 1):
            flag = as_text(item.get("name")) if item.get("type") != "positional" else ""
            label = flag or as_text(item.get("valuehint")) or f"argument-{number}"
            if (flag or item.get("value")) in skipped:
                continue
            is_switch = item.get("format") == "boolean" and "value" not in item
            if flag and (is_switch or not item.keys() & _VALUE_KEYS):
                is_on = item.get("isrequired") or default_text(item.get("default")) == "true"
                words += [flag] if is_on or not is_switch else []
            elif _is_needed(item):
                words += filter(None, (flag, self._value(label.lstrip("-"), item)))
            else:
                self.declared.notes.append(f"the optional argument {label} is left out")
        return words

    def _named_values(self, declared: Json, *, are_headers: bool = False) -> dict[str, str]:
        values = {}
        for item in _items(declared):
            if not (name := as_text(item.get("name"))):
                continue
            is_optional = not _is_needed(item)
            values[name] = self._value(name, item, is_optional=is_optional, asks_undeclared=are_headers)
            if is_optional:
                self.declared.notes.append(f"{name} is optional, and is left out while it has no value")
        return values

    def _value(
        self, name: str, item: JsonObject, *, is_optional: bool = False, asks_undeclared: bool = False
    ) -> str:
        if "value" not in item:
            return self._input(name, item, is_optional=is_optional)
        asks_undeclared = asks_undeclared or bool(item.get("issecret"))
        return self._template(
            default_text(item["value"]), item, asks_undeclared=asks_undeclared, is_optional=is_optional
        )

    def _template(
        self, text: str, item: JsonObject, *, asks_undeclared: bool, is_optional: bool = False
    ) -> str:
        variables = as_object(item.get("variables"))
        inherited = {key: item[key] for key in ("description", "issecret") if key in item}

        def swap(match: re.Match[str]) -> str:
            if match[2] not in variables and (match[1] or not asks_undeclared):
                return match[0]
            variable = inherited | _fields(variables.get(match[2]))
            if "value" in variable:
                return default_text(variable["value"])
            return self._input(match[2], variable, is_optional=is_optional)

        return _VARIABLE.sub(swap, text)

    def _input(self, name: str, item: JsonObject, *, is_optional: bool) -> str:
        choices = ", ".join(map(default_text, as_list(item.get("choices"))))
        asked = declared_input(
            {
                "description": "; ".join(filter(None, (as_text(item.get("description")), choices))),
                "default": default_text(item.get("default")),
                "password": item.get("issecret"),
                "optional": is_optional,
            }
        )
        # Two arguments may share a label, such as `-e`, and still mean different things.
        name = unique = re.sub(r"[^\w.-]+", "_", name) or "value"
        if self.declared.questions.get(name, asked) != asked:
            unique = f"{name}-{len(self.declared.questions) + 1}"
        self.declared.questions[unique] = asked
        return f"${{input:{unique}}}"


def _is_needed(item: JsonObject) -> bool:
    """Return whether the item is required, or has a value that needs no optional input."""
    if item.get("isrequired") or default_text(item.get("default")):
        return True
    variables = [_fields(each) for each in as_object(item.get("variables")).values()]
    return "value" in item and (
        any(each.get("isrequired") for each in variables)
        or all(each.keys() & {"value", "default"} for each in variables)
    )


def _image(identifier: str, version: str, index: str) -> str:
    host = index.rpartition("://")[2]
    image = f"{host}/{identifier}" if host and not identifier.startswith(f"{host}/") else identifier
    is_pinned = set(identifier.rpartition("/")[2]) & set(":@")
    return f"{image}:{version}" if version and not is_pinned else image


def _short_name(name: str) -> str:
    """Shorten a registry name: `org.example/weather` to `weather`, and `org.example/mcp` to `example`."""
    owner, _, last = name.rpartition("/")
    return owner.rpartition(".")[2] if owner and last in ("mcp", "server", "mcp-server") else last


def _package_kind(package: JsonObject) -> str:
    kind = as_text(package.get("registrytype") or package.get("registryname"))
    return "oci" if kind == "docker" else kind


def _transport(declared: JsonObject) -> str:
    kind = as_text(declared.get("type") or declared.get("transporttype"))
    return kind if kind in ("stdio", "sse", "http", "streamable-http") else ""


def _items(value: Json) -> list[JsonObject]:
    return [_fields(each) for each in as_list(value)]


def _fields(value: Json) -> JsonObject:
    """Normalise an object's keys, since early files have `is_required` for `isRequired`."""
    return {key.replace("_", "").lower(): each for key, each in as_object(value).items() if each is not None}
