"""Keeps what belongs to this machine out of text that will be published."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from coco_tui.client.placeholders import expand
from coco_tui.config.secret_detection import find_secrets, inherited_secrets, secrets_in
from coco_tui.config.server_spec import ServerSettings
from coco_tui.config.setting_syntax import is_url
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.store.servers import SavedServer
from coco_tui.store.store import Store
from coco_tui.util.text import sanitize

# A shorter setting, such as `debug`, is also an everyday word.
_MIN_SETTING_LENGTH = 8
_REST = r"[^\s\"'<>\]\\]"
# After a letter a slash is part of a word or a URL, unless that letter ends an escape.
_PATH_START = r"(?:(?<![\w/.#}\]*<-])|(?<=\\[nrt]))"
_LOCAL_PATH = re.compile(
    rf"(?i:\bfile:/){_REST}*|{_PATH_START}(?:~/{_REST}+|/(?!/)[^\s\"'<>\]\\/]+/{_REST}+|[A-Z]:\\[^\s\"'<>]+)"
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s\"']+@")
_URL_QUERY = re.compile(r"(://[^\s\"'?]*)(?<!\{)\?[^\s\"']+")


class PrivacyFilter:
    """Removes one server's settings, which it may repeat, from text. Making one may wait for the keyring."""

    def __init__(self, store: Store, server: SavedServer) -> None:
        self._server = server
        self._masker = Masker(inherited_secrets(os.environ))
        spec: ServerSettings = server.masked
        # Without its secrets it cannot have connected either.
        with suppress(CocoError):
            spec = real = store.servers.reveal(server)
            spec = expand(real, {}, self._masker) if real.needs_expanding else real
        settings = [each for each in _settings(spec) if len(each) >= _MIN_SETTING_LENGTH]
        secrets = [each.value for each in find_secrets(spec)]
        self._masker.add([*settings, *secrets, *secrets_in(spec)])

    def text(self, text: str) -> str:
        # Paths first, or masking a known folder would leave the rest of a path unrecognised.
        return sanitize(self._masker.text(_without_locations(text)))

    @property
    def name(self) -> str:
        """Return the server's name, or nothing if it was saved under its present or an earlier address."""
        name, spec = self._server.name, self._server.masked
        is_command = bool(spec.command) and name.startswith(f"{spec.command[0]} ")
        is_address = name == spec.address or is_command or is_url(name) or _without_locations(name) != name
        return "" if is_address or MASK in name else sanitize(name)


def _without_locations(text: str) -> str:
    return _LOCAL_PATH.sub("(local path)", _URL_QUERY.sub(r"\1?…", _URL_LOGIN.sub("", text)))


def _settings(spec: ServerSettings) -> Iterator[str]:
    if len(spec.command) > 1:
        yield from (spec.address, " ".join(spec.command), " ".join(spec.command[1:]))
    yield from (word for word in spec.command if "/" in word)
    yield from (*spec.env.values(), *spec.headers.values(), *spec.roots)
    yield from (spec.cwd, spec.default_cwd, spec.origin, spec.proxy, os.path.expanduser("~"))
    yield from (pair.partition("=")[2] for pair in spec.url.partition("?")[2].split("&"))
