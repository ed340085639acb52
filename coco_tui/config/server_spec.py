"""Defines and checks a server's settings."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Literal, Self, TypeVar
from urllib.parse import urlsplit

from coco_tui.config.setting_syntax import join_command
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.protocol.frames import DEFAULT_CAPABILITIES
from coco_tui.util.jsonvalue import JsonObject, map_strings
from coco_tui.util.lazy_pattern import lazy_pattern

if TYPE_CHECKING:
    from coco_tui.config.oauth_settings import OAuthSettings

_HEADER_NAME = lazy_pattern(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+\Z")
_HEADER_VALUE = lazy_pattern(r"[\t\x20-\x7e]*\Z")


@dataclass(frozen=True)
class ServerSettings:
    """The fields of ServerSpec and MaskedSpec. A stdio server has a `command`, an HTTP server a `url`."""

    name: str = ""

    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    # Where Coco ran when it was given the command, so that relative paths keep their meaning.
    default_cwd: str = ""
    # What the server inherits in place of Coco's own environment: a kept session's. It is never saved.
    inherited_env: dict[str, str] = field(default_factory=dict, repr=False)

    url: str = ""
    # Empty tries streamable HTTP, then HTTP+SSE.
    transport: Literal["", "http", "sse"] = ""
    headers: dict[str, str] = field(default_factory=dict)
    bearer_token: str = ""
    oauth: "OAuthSettings | None" = None
    allow_insecure_token: bool = False
    ca_file: str = ""
    # A client certificate, and its key unless that is in the same file.
    cert_file: str = ""
    key_file: str = ""
    verify_tls: bool = True
    proxy: str = ""

    protocol: str = ""
    timeout: float = 60
    max_time: float = 600
    startup_timeout: float = 120
    capabilities: tuple[str, ...] = DEFAULT_CAPABILITIES
    roots: tuple[str, ...] = ()
    log_level: str = ""
    meta: JsonObject = field(default_factory=dict)

    enabled: bool = True
    watch: tuple[str, ...] = ()
    # For an imported server: whose placeholder syntax its values use, and the file it came from.
    placeholders: str = ""
    origin: str = ""
    # A `.env` file that is read at each connect, below `env`.
    env_file: str = ""
    # What `${input:ID}` asks, by ID: a `description`, and perhaps `password` and a `default`.
    # The ID `env:NAME` describes a variable.
    questions: JsonObject = field(default_factory=dict)
    # What the user gave for placeholders that had no value. Each is stored as a secret.
    answers: dict[str, str] = field(default_factory=dict)

    @property
    def address(self) -> str:
        return self.url or join_command(self.command)

    @property
    def needs_expanding(self) -> bool:
        """Whether some of its values are known only at connect."""
        return bool(self.placeholders or self.env_file)

    def rebased(self, old: Self, new: Self) -> Self:
        """Apply to `new` the edits that turned `old` into these settings."""
        mine, before, theirs = (
            {each.name: getattr(spec, each.name) for each in fields(spec)} for spec in (self, old, new)
        )
        return type(self)(**_rebased(mine, before, theirs))

    def to_json(self) -> JsonObject:
        changed = {name: value for name, value in vars(self).items() if value != _DEFAULTS[name]}
        return changed | {"oauth": asdict(self.oauth)} if self.oauth else changed

    @classmethod
    def from_json(cls, document: JsonObject) -> Self:
        values: JsonObject = {
            name: tuple(value) if isinstance(value, list) else value for name, value in document.items()
        }
        if values.get("oauth") is not None:
            from coco_tui.config.oauth_settings import OAuthSettings

            values["oauth"] = OAuthSettings(**values["oauth"])
        return cls(**values)

    def map_text(self, change: Callable[[str], str]) -> Self:
        """Return the settings with `change` applied to every text value. Keys stay as they are."""
        return self.from_json(map_strings(self.to_json(), change))

    def check(self) -> None:
        """Refuse settings that cannot work, before anything is started."""
        if bool(self.command) == bool(self.url):
            raise CocoError("a server needs either a command or a URL")
        # A URL with a placeholder is checked once that is filled in.
        if self.url and not (self.placeholders and set(self.url) & set("${<")):
            _check_url(self.url)
        if any("\0" in text for text in (*self.command, self.cwd, *self.env, *self.env.values())):
            raise CocoError("a command, folder or variable cannot hold a NUL character")
        for name in self.env:
            if not name or "=" in name:
                raise CocoError(f"{name!r} is not a variable name", "Write NAME=value.")
        for name, value in (*self.headers.items(), ("Authorization", self.bearer_token)):
            if not _HEADER_NAME.match(name):
                raise CocoError(f"{name!r} is not a header name", "Write 'Name: value'.")
            if not _HEADER_VALUE.match(value):
                raise CocoError(f"the {name} header holds a line break or a character outside ASCII")
        if self.key_file and not self.cert_file:
            raise CocoError("a client certificate's key needs its certificate", "Give --cert with --key.")
        if self.protocol and self.protocol not in revisions.PROTOCOL_CHOICES:
            raise CocoError(
                f"unknown protocol {self.protocol!r}", f"Use {', '.join(revisions.PROTOCOL_CHOICES)}."
            )
        if not all(0 < seconds < math.inf for seconds in (self.timeout, self.max_time, self.startup_timeout)):
            raise CocoError("a timeout must be a number of seconds above zero")


class ServerSpec(ServerSettings):
    """A server's settings with their real secrets. Only these can be connected or saved."""


class MaskedSpec(ServerSettings):
    """A server's settings with a mask in place of each secret, for showing and exporting."""


AnySettings = TypeVar("AnySettings", bound=ServerSettings)
_DEFAULTS = vars(ServerSpec())


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        )
    except ValueError:
        usable = False
    if not usable:
        raise CocoError("the URL is not usable", "Write http(s)://HOST[:PORT]/PATH.")


def _rebased(mine: JsonObject, old: JsonObject, new: JsonObject) -> JsonObject:
    result = {name: value for name, value in new.items() if name in mine or name not in old}
    for name, value in mine.items():
        if all(isinstance(each.get(name), dict) for each in (mine, old, new)):
            result[name] = _rebased(value, old[name], new[name])
        elif name not in old or value != old[name]:
            result[name] = value
    return result
