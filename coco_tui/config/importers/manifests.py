"""Finds the servers that the manifest of a bundle, a Claude Code plugin or a Gemini extension implies."""

import sys
from pathlib import Path

from coco_tui.config.importers.entries import declared_input
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text


def bundle_entry(manifest: JsonObject) -> Json:
    """Return the entry that starts a bundle's server on this system, or None for any other file."""
    server = as_object(manifest.get("server"))
    entry: Json = server.get("mcp_config")
    if not entry and server.get("type") == "uv" and (script := as_text(server.get("entry_point"))):
        return {"command": "uv", "args": ["run", "--directory", "${__dirname}", script]}
    if override := as_object(as_object(as_object(entry).get("platform_overrides")).get(sys.platform)):
        return entry | override | {"env": as_object(entry.get("env")) | as_object(override.get("env"))}
    return entry


def plugin_files(manifest: JsonObject, path: Path) -> list[Path]:
    """List the other files in which a Claude Code plugin declares servers."""
    if not path.match(".claude-plugin/plugin.json"):
        return []
    root, declared = path.parents[1], manifest.get("mcpServers")
    usual = [root / ".mcp.json"] if (root / ".mcp.json").is_file() else []
    named = [root / each for each in as_list(declared) or [declared] if as_text(each)]
    return list(dict.fromkeys([*usual, *named]))


def with_gemini_settings(entries: JsonObject, manifest: JsonObject) -> tuple[JsonObject, JsonObject]:
    """Return the entries, with the extension's `settings` as variables, and the questions for those."""
    settings = {
        each["envVar"]: each
        for each in map(as_object, as_list(manifest.get("settings")))
        if as_text(each.get("envVar")).isidentifier()
    }
    variables = {name: f"${{{name}}}" for name in settings}
    questions = {
        f"env:{name}": declared_input(
            {"description": each.get("description") or each.get("name"), "password": each.get("sensitive")}
        )
        for name, each in settings.items()
    }

    def with_variables(entry: Json) -> Json:
        env = as_object(entry).get("env") or {}
        is_local = "command" in as_object(entry) and isinstance(env, dict)
        return entry | {"env": variables | env} if is_local else entry

    return {name: with_variables(entry) for name, entry in entries.items()}, questions
