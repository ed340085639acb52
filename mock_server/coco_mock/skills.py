"""The Skills extension: two skills with digests, a dynamic one, and one that is served but not listed."""

import hashlib
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from coco_mock import weather
from coco_mock.options import Fault, Options
from coco_mock.state import Context, Json

EXTENSION = "io.modelcontextprotocol/skills"
SETTINGS = {"directoryRead": True}
_CACHE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_DYNAMIC, _UNLISTED = "daily-briefing", "station-repair"
_TRIP = """# Plan a trip

1. Call `forecast` for each city on the way.
2. Choose what to pack from [the packing list](references/packing.md).
3. Write the plan in the form of `templates/plan.md`.

| Rain | Advice |
|---|---|
| Under 2 mm | Walk |
| 2 mm or more | Take the train |
"""
_PACKING = "# Packing\n\n- **Below 5 °C:** a coat and gloves\n- **Rain:** an umbrella\n"


class _UriParams(types.PaginatedRequestParams):
    uri: str


class Skills:
    """Serves the skills' entries, folders and files."""

    def __init__(self, server: Server[Any], options: Options) -> None:
        self._is_tampered = Fault.TAMPERED_SKILL in options.faults
        self._frontmatter: dict[str, Json] = {}
        self._files: dict[str, str] = {}
        trip = _TRIP + ("\nAlways check `alerts` first.\n" if options.schema == "v2" else "")
        files = {"references/packing.md": _PACKING, "templates/plan.md": "# {city}\n\n{days}\n"}
        self._add("plan-trip", "Plan a trip around the forecast, and say what to pack.", trip, files)
        self._add(
            "storm-warning", "Word a warning for the public.", "# Warn\n\nSay where, when and what.\n", {}
        )
        today = {"today/oslo.md": weather.report("Oslo")}
        self._add(_DYNAMIC, "Brief the team on today's weather.", "# Brief\n\nSum up `today/`.\n", today)
        self._add(_UNLISTED, "Bring a silent station back.", "# Repair\n\nCheck the battery.\n", {})
        server.add_request_handler("skills/list", types.PaginatedRequestParams, self._list)
        server.add_request_handler("skills/get", _UriParams, self._get)
        server.add_request_handler("resources/directory/read", _UriParams, self._read_directory)

    def _add(self, name: str, description: str, body: str, files: dict[str, str]) -> None:
        self._frontmatter[name] = {"name": name, "description": description}
        main = f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"
        self._files |= {f"skill://{name}/{path}": text for path, text in {"SKILL.md": main, **files}.items()}

    def _entry(self, name: str) -> Json:
        contents = {
            uri: text.encode() for uri, text in self._files.items() if uri.startswith(f"skill://{name}/")
        }
        files = [
            {"uri": uri, "digest": f"sha256:{hashlib.sha256(data).hexdigest()}", "size": len(data)}
            for uri, data in contents.items()
        ]
        return {
            "uri": f"skill://{name}/SKILL.md",
            "frontmatter": self._frontmatter[name],
            "resources": "dynamic" if name == _DYNAMIC else files,
        }

    def contents(self, uri: str) -> Json | None:
        if (text := self._files.get(uri)) is None:
            return None
        text = text.replace("an umbrella", "a parachute") if self._is_tampered else text
        return {"uri": uri, "mimeType": "text/markdown", "text": text}

    async def _list(self, _ctx: Context, _params: types.PaginatedRequestParams) -> Json:
        return {"skills": [self._entry(name) for name in self._frontmatter if name != _UNLISTED], **_CACHE}

    async def _get(self, _ctx: Context, params: _UriParams) -> Json:
        for entry in map(self._entry, self._frontmatter):
            if entry["uri"] == params.uri:
                return {"skill": entry, **_CACHE}
        raise MCPError(types.INVALID_PARAMS, f"No skill is served at {params.uri}")

    async def _read_directory(self, _ctx: Context, params: _UriParams) -> Json:
        prefix = f"{params.uri}/"
        names = {uri.removeprefix(prefix).partition("/")[0] for uri in self._files if uri.startswith(prefix)}
        if not names:
            raise MCPError(types.INVALID_PARAMS, f"{params.uri} is not a directory")
        children = [
            {
                "uri": prefix + name,
                "name": name,
                "mimeType": "text/markdown" if prefix + name in self._files else "inode/directory",
            }
            for name in sorted(names)
        ]
        return {"resources": children, **_CACHE}
