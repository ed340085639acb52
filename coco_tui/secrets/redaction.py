"""Masks the secrets inside calls, on their way to the database, a log, an export or a picture."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from coco_tui.secrets.classification import (
    Secrecy,
    is_cursor_name,
    is_distinctive,
    is_password_name,
    is_stand_in,
    is_telling_name,
    looks_random,
    secrecy,
)
from coco_tui.secrets.indicators import NAME_PATTERNS, shaped_spans, telling_places
from coco_tui.secrets.json_text import Edit, JsonText
from coco_tui.secrets.known_values import KnownValues, Span
from coco_tui.secrets.literals import contains
from coco_tui.secrets.masking import MASK, Masker
from coco_tui.util.jsonvalue import Json, JsonError, as_list, as_object, as_text, loads

# Each one costs every later frame a search.
_ECHOES = 100
_SMALL_TEXT = 200
# One search of a small frame tells that it is plain.
_ANY_SIGN = re.compile(
    "|".join([*NAME_PATTERNS.values(), "writeonly", "@", r"[-_][\w-]{16}", "akia", "aiza", "eyj"])
)
# Small frames mostly differ in their numbers alone, so that one answer serves many.
_WITHOUT_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_NUMBER = re.compile(r"-?\d[\d.eE+-]*")
_TYPE_WORDS = ("str", "string", "text", "required", "optional", "invalid", "missing")
# What a frame must hold for the fields that a schema marked to count in it.
_AN_ANSWER, _A_RESULT = '"action"', '"structuredContent"'


class Redactor(Masker):
    """Also hides strings under a telling name, fields that a schema marks, token shapes, and their echoes.

    It shares the credentials of the masker that it is made from. `names` are further telling names.
    """

    def __init__(self, masker: Masker, names: Iterable[str] = ()) -> None:
        self._masker = masker
        self._names = frozenset(name.strip().lower() for name in names) - {""}
        self._marked: dict[str, frozenset[str]] = {}
        self._recent: dict[str, None] = {}
        self._echoes = KnownValues()
        self._has_new_echoes = False

    def add(self, credentials: Iterable[str], weak: Iterable[str] = ()) -> None:
        self._masker.add(credentials, weak)

    @property
    def credentials(self) -> KnownValues:
        return self._masker.credentials

    @property
    def strict(self) -> "Redactor":
        return self

    def call(self, name: str, arguments: Json) -> tuple[str, Json]:
        """Mask a call's name and arguments together, since the name says which fields are marked."""
        masked = self.value({"name": name, "arguments": arguments})
        return masked["name"], masked["arguments"]

    def learn_tools(self, tools: Iterable[Json]) -> None:
        """Note the fields that these definitions mark with `format: password` or `writeOnly`."""
        for tool in map(as_object, tools):
            self._mark(f'"{as_text(tool.get("name"))}"', tool.get("inputSchema"))
            self._mark(_A_RESULT, tool.get("outputSchema"))

    def _mark(self, sign: str, schema: Json) -> None:
        if names := frozenset(marked_fields(schema)):
            self._marked = self._marked | {sign: self._marked.get(sign, frozenset()) | names}

    def _learn_schemas(self, text: str) -> None:
        with suppress(JsonError):
            for part in _objects(loads(text)):
                if "inputSchema" in part:
                    self.learn_tools([part])
                self._mark(_AN_ANSWER, part.get("requestedSchema"))

    @property
    def _is_idle(self) -> bool:
        return False

    def _known_echoes(self) -> KnownValues:
        if self._has_new_echoes:
            self._has_new_echoes = False
            self._echoes = KnownValues(list(self._recent))
        return self._echoes

    def _remember(self, value: str) -> None:
        if value not in self._recent and is_distinctive(value):
            self._recent = dict.fromkeys([*self._recent, value][-_ECHOES:])
            self._has_new_echoes = True

    def _may_hold_secret(self, text: str) -> bool:
        return bool(
            len(text) > _SMALL_TEXT
            or self._names
            or _has_sign(text.encode("ascii", "replace").translate(_WITHOUT_DIGITS))
            or self._masker.credentials.may_be_in(text)
            or (self._recent and self._known_echoes().may_be_in(text))
            or (self._marked and any(sign in text for sign in self._marked))
        )

    def _places(self, text: str) -> Iterator[int]:
        yield from self.credentials.places(text)
        yield from telling_places(text)
        yield from (start for start, _ in shaped_spans(text))
        for name in self._names:
            yield from (match.start() for match in re.finditer(re.escape(name), text, re.IGNORECASE))

    def _json_edits(self, text: str, is_contract: bool = False) -> list[Edit]:
        if contains(text, 'Schema"') and ('"writeOnly"' in text or '"password"' in text):
            self._learn_schemas(text)
        edits = [*self._marked_edits(text), *super()._json_edits(text, is_contract)]
        # Last, since a secret may be echoed before the place that gives it away.
        echoes = self._known_echoes()
        if echoes.may_be_in(text):
            edits += _Echoes(echoes)._json_edits(text, is_contract)
        return edits

    def _marked_edits(self, text: str) -> Iterator[Edit]:
        names = {name for sign, marked in self._marked.items() if contains(text, sign) for name in marked}
        if not names or '"inputSchema"' in text:
            return
        document = JsonText(text)
        keys = "|".join(map(re.escape, names))
        for string in document.values_matching(re.compile(rf'"(?:{keys})"\s*:\s*(?=["\[{{])')):
            value = document.read(string)
            # A field may be called `name`, like the member that names the tool.
            if not is_stand_in(value) and f'"{value}"' not in self._marked:
                self._remember(value)
                yield Edit(*string, MASK)

    def _value_spans(self, text: str, key: str) -> Iterator[Span]:
        yield from self.credentials.spans(text)
        yield from self._echoes.spans(text) if key else self._known_echoes().spans(text)
        if not is_cursor_name(key):
            yield from shaped_spans(text)

    def _is_secret(self, name: str, value: str) -> bool:
        if is_stand_in(value):
            return False
        is_secret = name.lower() in self._names or (
            # A short word in capitals under `token` is a currency's.
            not (name == "token" and re.fullmatch("[A-Z]{2,5}", value))
            if is_telling_name(name)
            else (name.isupper() or name == "auth") and secrecy(name, value) is Secrecy.CREDENTIAL
        )
        if is_secret:
            self._remember(value)
        return is_secret

    def _is_secret_in_text(self, match: re.Match[str]) -> bool:
        name, value = match["name"], match["bare"]
        if value and name.lower() not in self._names:
            following = match.string[match.end("bare") : match.end("bare") + 1]
            is_setting = match["link"] in ("=", ">") or name.isupper()
            ends_line = following in ("", "\n", "\r") and is_password_name(name) and value not in _TYPE_WORDS
            # A command's help has `--password PASSWORD`.
            ends_line = ends_line and match["flag"] is None
            # Prose and source code have `token: expired` and `password = read()`.
            if following == "(" or not (is_setting or ends_line or is_distinctive(value)):
                return False
        return super()._is_secret_in_text(match)

    def _member_edits(self, document: JsonText, name: str, start: int, is_contract: bool) -> Iterator[Edit]:
        is_named = name.lower() in self._names
        if is_named and name in ("jsonrpc", "id", "method") and document.text.count("{", 0, start) == 1:
            return
        yield from super()._member_edits(document, name, start, is_contract)
        opening = document.text[start]
        if is_named and (number := _NUMBER.match(document.text, start)):
            # The one number that is masked: the user asked for this member by name.
            yield Edit(*number.span(), f'"{MASK}"')
        elif opening in "[{" and not is_contract and (is_named or is_telling_name(name)):
            for string, depth in document.strings_within(start):
                value, key = document.read(string), document.key_of(string)
                is_itself = depth == 1 and key in ("", "value")
                is_random = looks_random(value) and not key.lower().endswith("id")
                if (is_named or is_itself or is_random) and self._is_secret(name, value):
                    yield Edit(*string, MASK)


class _Echoes(Masker):
    def __init__(self, values: KnownValues) -> None:
        super().__init__()
        self._credentials = values


@lru_cache(maxsize=256)
def _has_sign(text: bytes) -> bool:
    return bool(_ANY_SIGN.search(text.decode().lower()))


def marked_fields(schema: Json) -> Iterator[str]:
    """The properties, at any depth, that have `format: password` or `writeOnly`."""
    definitions = as_object(as_object(schema).get("$defs") or as_object(schema).get("definitions"))
    for part in _objects(schema):
        for name, field in as_object(part.get("properties")).items():
            field = as_object(field)
            options = [field, field.get("items")]
            options += (each for word in ("anyOf", "oneOf", "allOf") for each in as_list(field.get(word)))
            targets = [as_text(as_object(each).get("$ref")).rpartition("/")[2] for each in options]
            if any(map(is_marked, [*options, *map(definitions.get, targets)])):
                yield name


def is_marked(schema: Json) -> bool:
    return as_object(schema).get("format") == "password" or as_object(schema).get("writeOnly") is True


def _objects(value: Json) -> Iterator[dict[str, Json]]:
    pending = [value]
    while pending:
        if isinstance(each := pending.pop(), dict):
            yield each
            pending += each.values()
        elif isinstance(each, list):
            pending += each
