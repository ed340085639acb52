"""Scrubs what looks secret out of payloads, for `--redact`."""

import re
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from coco_tui.auth.detection import is_secret_name, mask_url
from coco_tui.auth.masking import MASK, Masker
from coco_tui.jsonvalue import Json, JsonError, dumps, loads

# The protocol's own word, and one that is far more often a lookup key.
_HARMLESS = ("progressToken", "key")
_SCHEMAS = ("inputSchema", "outputSchema", "requestedSchema")
_SAMPLE_VALUES = ("default", "const", "examples", "enum")
_ENVELOPE = ("jsonrpc", "id", "method")
_ECHOES = 64
_SHORTEST_ECHO = 6


class Redactor:
    """Replaces the values of secret-looking members, and those values where a later message echoes them."""

    def __init__(self, extra_keys: Iterable[str] = ()) -> None:
        self._extra = {key.strip().lower() for key in extra_keys} - {""}
        names = "|".join(map(re.escape, self._extra)) or "(?!)"
        self._in_text = re.compile(
            rf"""(?i)((?<![\w-])(?:{names})["']?\s*[:=]\s*)(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s,;&}}]+)"""
        )
        self._is_secret = lru_cache(maxsize=4096)(self._judge)
        self._recent: deque[str] = deque(maxlen=_ECHOES)
        self._echoes = Masker()

    def json(self, raw: bytes) -> bytes:
        """With nothing to scrub, `raw` itself comes back."""
        try:
            value = loads(raw)
        except JsonError:
            # Past a limit, so nothing is known about what it holds.
            return dumps(MASK).encode()
        scrubbed = list(map(self._message, value)) if isinstance(value, list) else self._message(value)
        return raw if scrubbed == value else dumps(scrubbed).encode()

    def _judge(self, name: str) -> bool:
        return name.lower() in self._extra or (name not in _HARMLESS and is_secret_name(name))

    def _message(self, message: Json) -> Json:
        if not isinstance(message, dict):
            return self._value(message)
        return {
            name: value if name in _ENVELOPE else self._member(name, value) for name, value in message.items()
        }

    def _member(self, name: str, value: Json) -> Json:
        if name in _SCHEMAS:
            return self._schema(value, False)
        if not self._is_secret(name):
            return self._value(value)
        if isinstance(value, str) and len(value) >= _SHORTEST_ECHO and value not in self._recent:
            self._recent.append(value)
            self._echoes = Masker(self._recent)
        return MASK

    def _value(self, value: Json) -> Json:
        if isinstance(value, dict):
            return dict(zip(value, map(self._member, value, value.values()), strict=True))
        if isinstance(value, list):
            return list(map(self._value, value))
        return self._text(value) if isinstance(value, str) else value

    def _text(self, text: str) -> str:
        if text.lstrip().startswith(("{", "[")):
            with suppress(JsonError):
                value = loads(text)
                return text if (scrubbed := self._value(value)) == value else dumps(scrubbed)
        return self._in_text.sub(rf"\1{MASK}", mask_url(self._echoes.text(text)))

    def _schema(self, schema: Json, is_of_secret: bool) -> Json:
        """A property called `password` is part of the contract. Only a value given for it is secret."""
        if isinstance(schema, list):
            return [self._schema(each, is_of_secret) for each in schema]
        if not isinstance(schema, dict):
            return self._value(schema)
        return {
            name: self._schema(value, is_of_secret or self._is_secret(name))
            for name, value in schema.items()
            if not (is_of_secret and name in _SAMPLE_VALUES)
        }
