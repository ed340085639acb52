"""Replaces known secrets in text and in JSON, however a server spells them."""

import re
from collections.abc import Callable, Iterable

from coco_tui.jsonvalue import Json, dumps, loads

MASK = "[REDACTED]"

# Anything shorter would garble unrelated text and protect nothing.
_SHORTEST = 4
# Below this length a secret is masked only as a whole word.
_SHORTEST_INSIDE_WORDS = 8
_SHORTEST_LINE = 16
_JSON_SCALAR = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*')
_SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: frozenset[str] = frozenset()
        self._probes: tuple[bytes, ...] = ()
        self._pattern: tuple[frozenset[str], re.Pattern[str]] | None = None
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        known = set(self._secrets)
        for secret in secrets:
            # A key in PEM form reaches stderr one line at a time.
            known.update(line for line in secret.splitlines() if len(line) >= _SHORTEST_LINE)
            if len(secret) >= _SHORTEST:
                known.add(secret)
        self._secrets = frozenset(known)
        # No encoder respells letters and digits, so their longest run rules a secret out cheaply.
        self._probes = tuple({max(re.split("[^A-Za-z0-9]", secret), key=len).encode() for secret in known})

    def text(self, text: str, substitute: Callable[[re.Match[str]], str] | str = MASK) -> str:
        if not self._probes or not self._may_hold_secret(text.encode(errors="replace")):
            return text
        secrets = self._secrets
        if self._pattern is None or self._pattern[0] is not secrets:
            longest_first = sorted(secrets, key=len, reverse=True)
            self._pattern = secrets, re.compile("|".join(map(_spellings, longest_first)))
        return self._pattern[1].sub(substitute, text)

    def json(self, raw: bytes) -> bytes:
        """Mask valid JSON text, which stays valid. Without a secret in it, `raw` itself comes back."""
        if not self._may_hold_secret(raw):
            return raw
        masked = _JSON_SCALAR.sub(self._mask_scalar, raw)
        return raw if masked == raw else masked

    def value(self, value: Json) -> Json:
        """Mask a parsed value. Without a secret in it, `value` itself comes back."""
        if not self._probes:
            return value
        raw = dumps(value).encode()
        masked = self.json(raw)
        return value if masked is raw else loads(masked)

    def _may_hold_secret(self, data: bytes) -> bool:
        for probe in self._probes:  # noqa: SIM110 (runs for every frame, and a generator costs more)
            if probe in data:
                return True
        return False

    def _mask_scalar(self, match: re.Match[bytes]) -> bytes:
        token = match[0]
        if not self._may_hold_secret(token):
            return token
        text = loads(token) if token.startswith(b'"') else token.decode()
        masked = self.text(text)
        return token if masked == text else dumps(masked).encode()


def _spellings(secret: str) -> str:
    pattern = "".join(map(_character_spellings, secret))
    if len(secret) >= _SHORTEST_INSIDE_WORDS:
        return pattern
    return rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"


def _character_spellings(character: str) -> str:
    """The character itself, or escaped for a URL or for JSON inside a string."""
    if character.isascii() and character.isalnum():
        return character
    percent = "".join(f"%{byte:02x}" for byte in character.encode(errors="surrogatepass"))
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    unicode = "".join(rf"\\{{1,7}}u{unit}" for unit in units)
    short = re.escape(_SHORT_ESCAPES.get(character, character))
    plus = r"|\+" if character == " " else ""
    return rf"(?:{re.escape(character)}|\\{{1,7}}{short}|(?i:{percent}|{unicode}){plus})"
