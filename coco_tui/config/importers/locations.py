"""Lists where other clients keep their config files. Every system's paths are tried, as that is cheap."""

import os
from pathlib import Path

_PROJECT_FILES = (
    ".mcp.json",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".gemini/settings.json",
    ".zed/settings.json",
    ".codex/config.toml",
    "opencode.json",
    "opencode.jsonc",
    "config/mcporter.json",
    ".continue/mcpServers/*.yaml",
    ".continue/mcpServers/*.yml",
    ".continue/mcpServers/*.json",
)
_HOME_FILES = (
    ".claude.json",
    ".cursor/mcp.json",
    ".codeium/windsurf/mcp_config.json",
    ".gemini/settings.json",
    ".codex/config.toml",
    ".mcp-inspector/mcp.json",
    ".mcporter/mcporter.json",
    ".mcporter/mcporter.jsonc",
    ".continue/config.yaml",
    *(name for name in _PROJECT_FILES if name.startswith(".continue/")),
)
_APPLICATION_FILES = (
    "Claude/claude_desktop_config.json",
    "zed/settings.json",
    "Zed/settings.json",
    "opencode/opencode.json",
    "opencode/opencode.jsonc",
    "goose/config.yaml",
    "Block/goose/config/config.yaml",
    "mcporter/mcporter.json",
    "mcporter/mcporter.jsonc",
)
# A variable that moves a file, and what follows its value.
_LOCATION_VARIABLES = {
    "CLAUDE_CONFIG_DIR": ".claude.json",
    "CODEX_HOME": "config.toml",
    "OPENCODE_CONFIG": "",
    "MCP_CATALOG_PATH": "",
    "MCPORTER_CONFIG": "",
    "CONTINUE_GLOBAL_DIR": "config.yaml",
    "GOOSE_PATH_ROOT": "config/config.yaml",
    "LOCALAPPDATA": "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
    "PROGRAMFILES": "ClaudeCode/managed-mcp.json",
}
MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


def known_files() -> list[Path]:
    """List the config files that exist: this folder's, then the user's, each only once."""
    unique: dict[object, Path] = {}
    for path in (*_files_in(Path.cwd(), _PROJECT_FILES), *user_files()):
        try:
            status = path.stat()
        except OSError:
            continue
        unique.setdefault((status.st_dev, status.st_ino), path)
    return list(unique.values())


def user_files() -> list[Path]:
    editors = _editor_folders()
    return [
        *(
            folder / name
            for variable, name in _LOCATION_VARIABLES.items()
            for folder in _path_from_variable(variable)
        ),
        *_files_in(Path.home(), _HOME_FILES),
        *(folder / name for folder in _application_folders() for name in _APPLICATION_FILES),
        *(folder / name for folder in editors for name in ("mcp.json", "settings.json")),
        *(path for folder in editors for path in sorted(folder.glob("profiles/*/mcp.json"))),
        *cline_files(),
        *(Path(folder, "managed-mcp.json") for folder in MANAGED_FOLDERS),
    ]


def cline_files() -> list[Path]:
    folders = [each / "globalStorage/saoudrizwan.claude-dev" for each in _editor_folders()]
    return [
        *_path_from_variable("CLINE_MCP_SETTINGS_PATH"),
        *(each / "settings/cline_mcp_settings.json" for each in (Path.home() / ".cline/data", *folders)),
    ]


def workspace_of(path: Path) -> Path | None:
    """Return the project folder that a file belongs to, or None if it is not a project's file."""
    if path not in user_files():
        for name in _PROJECT_FILES:
            if path.match(name):
                return path.parents[name.count("/")]
    return None


def plugin_root(path: Path) -> Path:
    """Return the folder that a file declares servers for. A plugin's manifest lies one level below it."""
    return path.parents[1] if path.parent.name == ".claude-plugin" else path.parent


def _files_in(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [
        path for name in names for path in (sorted(folder.glob(name)) if "*" in name else [folder / name])
    ]


def _path_from_variable(variable: str) -> list[Path]:
    value = os.environ.get(variable)
    return [Path(os.path.abspath(value))] if value else []


def _application_folders() -> list[Path]:
    home = Path.home()
    return [
        *_path_from_variable("XDG_CONFIG_HOME"),
        home / ".config",
        home / "Library/Application Support",
        *_path_from_variable("APPDATA"),
    ]


def _editor_folders() -> list[Path]:
    local = [
        folder / name / "User" for folder in _application_folders() for name in ("Code", "Code - Insiders")
    ]
    # Where VS Code keeps them on the far side of an SSH connection.
    return [*local, Path.home() / ".vscode-server/data/User"]
