"""Masks secrets: `Masker` for the screen and a command's output, `Redactor` for what is stored or shared.

A mask replaces only the content of a string: never a number, a key, or a name or enum in a contract.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from coco_tui.contract.masks import MASK
from coco_tui.secrets.classification import (
    Secrecy,
    hints_at_secret,
    is_cursor_name,
    is_distinctive,
    is_placeholder,
    is_sensitive_name,
    looks_random,
    secrecy,
)
from coco_tui.secrets.csv_columns import cells_under
from coco_tui.secrets.http_text import (
    SIGNATURE_NAMES,
    cookie_spans,
    curl_secrets,
    listed_curl_options,
    option_secrets,
    signature_spans,
)
from coco_tui.secrets.indicators import NAME_PATTERNS, URL_LOGIN, sensitive_positions, token_spans
from coco_tui.secrets.json_text import Edit, JsonText, edited
from coco_tui.secrets.known_values import KnownValues, Span
from coco_tui.secrets.literals import contains
from coco_tui.secrets.marked_fields import marked_fields, nested_objects
from coco_tui.secrets.settings_text import Setting, settings_in
from coco_tui.util.jsonvalue import Json, JsonError, as_object, as_text, dumps, loads
from coco_tui.util.lazy_pattern import lazy_pattern

if TYPE_CHECKING:
    from coco_tui.contract.snapshot import Snapshot

# These values are never masked in a contract, since callers of a tool depend on them.
_CONTRACT_KEYWORDS = r'"(?:name|enum|const|required|pattern|format|type|\$ref)"\s*:\s*(?=["\[])'
_PROSE = ("description", "title", "instructions")
_STARTS_AS_JSON = lazy_pattern(r'\s*(?:\{\s*"|\[\s*(?:[\[{"\d-]|true|false|null))')
_NEXT_WORD = lazy_pattern(r'"\s*,\s*(?="[^-$])')
_PAIRED = lazy_pattern(r'"\s*,\s*"value"\s*:\s*')

# An echo is a secret from a call that is masked wherever it recurs. Each costs every frame a search.
_MAX_ECHOES = 100
_SMALL_TEXT = 200
# One search of a small frame tells that it is plain.
_ANY_SIGN = lazy_pattern(
    "|".join(
        [
            *NAME_PATTERNS.values(),
            "writeonly",
            "@",
            r"[-_][\w-]{16}",
            "akia",
            "aiza",
            "eyj",
            "curl",
            *SIGNATURE_NAMES,
        ]
    )
)
# Small frames mostly differ in their numbers alone, so that one answer serves many.
_WITHOUT_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_NUMBER = lazy_pattern(r"-?\d[\d.eE+-]*")
_NO_TEXT = lazy_pattern(r"-?\d+(?:\.\d+)?|(?i:true|false|null)")
# What a frame must hold for the fields that a schema marked to count in it.
_AN_ANSWER, _A_RESULT = '"action"', '"structuredContent"'


class Masker:
    """Masks known credentials wherever they appear, and weak ones (`1234`) beside a sensitive name."""

    def __init__(self, credentials: Iterable[str] = (), weak: Iterable[str] = ()) -> None:
        self._credentials = KnownValues(credentials)
        self._weak = frozenset(weak)

    def add(self, credentials: Iterable[str], weak: Iterable[str] = ()) -> None:
        if new := set(credentials) - self._credentials.values:
            self._credentials = KnownValues(self._credentials.values | new)
        self._weak = self._weak.union(weak)

    def known_values(self) -> tuple[list[str], list[str]]:
        """Return the credentials and the weak values, as `add` takes them."""
        return list(self._credentials.values), list(self._weak)

    @property
    def credentials(self) -> KnownValues:
        return self._credentials

    @cached_property
    def strict(self) -> "Redactor":
        """The masker for what is kept or shared, which also hides the secrets inside calls."""
        return Redactor(self)

    def text(self, text: str) -> str:
        return edited(text, self.edits(text))

    def json(self, raw: bytes) -> bytes:
        """Mask valid JSON text, and change no other byte. Without a secret, `raw` itself comes back."""
        # Latin-1 is a plain copy, and the first look is only for ASCII.
        if not self._may_hold_secret(raw.decode("latin-1")):
            return raw
        text = raw.decode(errors="surrogateescape")
        masked = edited(text, self._json_edits(text))
        return raw if masked == text else masked.encode(errors="surrogateescape")

    def value(self, value: Json, *, is_contract: bool = False) -> Json:
        """Mask a parsed value. Without a secret in it, `value` itself comes back."""
        if self._has_nothing_to_mask:
            return value
        text = dumps(value)
        masked = edited(text, self._json_edits(text, is_contract)) if self._may_hold_secret(text) else text
        return value if masked == text else loads(masked)

    def contract(self, snapshot: "Snapshot") -> "Snapshot":
        parts = [snapshot.server_info, snapshot.capabilities, {"instructions": snapshot.instructions}]
        info, capabilities, prose, lists = self.value([*parts, snapshot.lists], is_contract=True)
        errors = {kind: self.text(reason) for kind, reason in snapshot.errors.items()}
        return replace(
            snapshot, server_info=info, capabilities=capabilities, lists=lists, errors=errors, **prose
        )

    def edits(self, text: str, key: str = "", *, is_prose: bool = False) -> Iterator[Edit]:
        """Yield the replacements that mask a text. `key` names the member that holds it, if any."""
        if self._has_nothing_to_mask:
            return
        if "…" not in text and not self._may_hold_secret(text):
            return
        if _is_json(text):
            yield from self._json_edits(text)
            return
        spans = [*(() if is_prose else self._named_spans(text)), *self._value_spans(text, key)]
        yield from (Edit(start, end, MASK) for start, end in spans)

    @property
    def _has_nothing_to_mask(self) -> bool:
        return not (self._credentials.values or self._weak)

    def _may_hold_secret(self, text: str) -> bool:
        if self._credentials.may_be_in(text):
            return True
        return bool(self._weak) and any(each in text or not each.isalnum() for each in self._weak)

    def _places(self, text: str) -> Iterator[int]:
        """Yield the positions in JSON text whose strings may hold a secret."""
        yield from self._credentials.places(text)
        if self._weak:
            yield from sensitive_positions(text)

    def _value_spans(self, text: str, key: str) -> Iterator[Span]:
        return self._credentials.spans(text)

    def _is_secret(self, name: str, value: str) -> bool:
        """Return whether the value is a secret because of its name."""
        return value in self._weak and is_sensitive_name(name)

    def _is_secret_setting(self, setting: Setting) -> bool:
        return self._is_secret(setting.name, setting.value)

    def _is_secret_name(self, name: str) -> bool:
        return is_sensitive_name(name)

    def _may_name_secret(self, name: str) -> bool:
        return self._is_secret_name(name)

    def _column_spans(self, text: str) -> Iterator[Span]:
        for name, (start, end) in cells_under(text, self._is_secret_name):
            value = text[start:end]
            # CSV has no types, and a column such as `tokens` or `pass` often holds counts.
            is_text = not _NO_TEXT.fullmatch(value) or "passw" in name.lower()
            if value and is_text and self._is_secret(name, value):
                yield start, end

    def _named_spans(self, text: str) -> Iterator[Span]:
        yield from self._column_spans(text)
        if not ("=" in text or ":" in text or "</" in text or "--" in text):
            return
        for setting in settings_in(text, self._may_name_secret):
            if self._is_secret_setting(setting):
                yield setting.span
        for match in re.finditer(URL_LOGIN, text):
            if self._is_secret("password", match[1]):
                yield match.span(1)
        yield from self._passwords(text, curl_secrets(text))

    def _passwords(self, text: str, spans: Iterable[Span]) -> Iterator[Span]:
        return (span for span in spans if self._is_secret("password", text[slice(*span)]))

    def _json_edits(self, text: str, is_contract: bool = False) -> list[Edit]:
        if not (places := list(self._places(text))):
            return []
        document = JsonText(text)
        edits: list[Edit] = []
        is_contract = is_contract or contains(text, '"inputSchema"') or contains(text, '"requestedSchema"')
        terms = document.values_matching(re.compile(_CONTRACT_KEYWORDS)) if is_contract else set()
        for string in document.strings_at(places):
            content = document.read(string)
            if (start := document.value_after(string)) is not None:
                edits += self._member_edits(document, content, start, is_contract)
            elif string not in terms:
                key = document.key_of(string)
                edits += document.placed(
                    string, self.edits(content, key, is_prose=is_contract and key in _PROSE)
                )
                # A list of variables or headers writes each as `{"name": …, "value": …}`.
                if key in ("name", "key") and (pair := _PAIRED.match(text, string[1])):
                    edits += self._member_edits(document, content, pair.end(), is_contract)
                # A command as a list has an option's value in the next item.
                if (
                    not key
                    and re.fullmatch(r"--[\w-]+", content)
                    and (word := _NEXT_WORD.match(text, string[1]))
                ):
                    edits += self._member_edits(document, content, word.end(), is_contract)
        if not is_contract and contains(text, "curl"):
            edits += self._listed_curl_edits(document)
        return edits

    def _listed_curl_edits(self, document: JsonText) -> Iterator[Edit]:
        for start, is_cookies in listed_curl_options(document.text):
            if string := document.string_from(start):
                value = document.read(string)
                spans = self._passwords(value, option_secrets(value, (0, len(value)), is_cookies=is_cookies))
                yield from document.placed(string, [Edit(*span, MASK) for span in spans])

    def _member_edits(self, document: JsonText, name: str, start: int, is_contract: bool) -> Iterator[Edit]:
        if (string := document.string_from(start)) and self._is_secret(name, document.read(string)):
            yield Edit(*string, MASK)


class Redactor(Masker):
    """A masker that also finds the secrets inside calls, and hides them wherever they recur.

    It finds strings under a sensitive name, fields that a schema marks, and tokens in known formats. It
    shares the credentials of the masker that it is made from. `names` are further sensitive names.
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
            for part in nested_objects(loads(text)):
                if "inputSchema" in part:
                    self.learn_tools([part])
                self._mark(_AN_ANSWER, part.get("requestedSchema"))

    @property
    def _has_nothing_to_mask(self) -> bool:
        return False

    def _known_echoes(self) -> KnownValues:
        if self._has_new_echoes:
            self._has_new_echoes = False
            self._echoes = KnownValues(list(self._recent))
        return self._echoes

    def _remember(self, value: str) -> None:
        if value not in self._recent and is_distinctive(value):
            self._recent = dict.fromkeys([*self._recent, value][-_MAX_ECHOES:])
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
        yield from sensitive_positions(text)
        yield from (start for start, _ in token_spans(text))
        for name in self._names:
            yield from (match.start() for match in re.finditer(re.escape(name), text, re.IGNORECASE))

    def _json_edits(self, text: str, is_contract: bool = False) -> list[Edit]:
        if contains(text, 'Schema"') and ('"writeOnly"' in text or '"password"' in text):
            self._learn_schemas(text)
        edits = [*self._marked_edits(text), *super()._json_edits(text, is_contract)]
        # Last, since a secret may be echoed before the place that gives it away.
        echoes = self._known_echoes()
        if echoes.may_be_in(text):
            edits += _EchoMasker(echoes)._json_edits(text, is_contract)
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
            if not is_placeholder(value) and f'"{value}"' not in self._marked:
                self._remember(value)
                yield Edit(*string, MASK)

    def _value_spans(self, text: str, key: str) -> Iterator[Span]:
        yield from self.credentials.spans(text)
        yield from self._echoes.spans(text) if key else self._known_echoes().spans(text)
        if not is_cursor_name(key):
            yield from token_spans(text)

    def _named_spans(self, text: str) -> Iterator[Span]:
        yield from super()._named_spans(text)
        # These are not remembered: a list of signed URLs would push every other echo out.
        yield from cookie_spans(text)
        yield from signature_spans(text)

    def _is_secret_name(self, name: str) -> bool:
        return name.lower() in self._names or is_sensitive_name(name)

    def _may_name_secret(self, name: str) -> bool:
        return self._is_secret_name(name) or ((name.isupper() or name == "auth") and hints_at_secret(name))

    def _is_secret(self, name: str, value: str) -> bool:
        if is_placeholder(value):
            return False
        is_secret = name.lower() in self._names or (
            # A short word in capitals under `token` is a currency's.
            not (name == "token" and re.fullmatch("[A-Z]{2,5}", value))
            if is_sensitive_name(name)
            else self._may_name_secret(name) and secrecy(name, value) is Secrecy.CREDENTIAL
        )
        if is_secret:
            self._remember(value)
        return is_secret

    def _is_secret_setting(self, setting: Setting) -> bool:
        is_meant = not setting.may_be_prose or setting.name.lower() in self._names
        return is_meant and super()._is_secret_setting(setting)

    def _member_edits(self, document: JsonText, name: str, start: int, is_contract: bool) -> Iterator[Edit]:
        is_named = name.lower() in self._names
        if is_named and name in ("jsonrpc", "id", "method") and document.text.count("{", 0, start) == 1:
            return
        yield from super()._member_edits(document, name, start, is_contract)
        opening = document.text[start]
        if is_named and (number := _NUMBER.match(document.text, start)):
            # The one number that is masked: the user asked for this member by name.
            yield Edit(*number.span(), f'"{MASK}"')
        elif opening in "[{" and not is_contract and (is_named or is_sensitive_name(name)):
            for string, depth in document.strings_within(start):
                value, key = document.read(string), document.key_of(string)
                is_itself = depth == 1 and key in ("", "value")
                is_random = looks_random(value) and not key.lower().endswith("id")
                if (is_named or is_itself or is_random) and self._is_secret(name, value):
                    yield Edit(*string, MASK)


class _EchoMasker(Masker):
    def __init__(self, values: KnownValues) -> None:
        super().__init__()
        self._credentials = values


@lru_cache(maxsize=256)
def _has_sign(text: bytes) -> bool:
    return bool(_ANY_SIGN.search(text.decode().lower()))


def _is_json(text: str) -> bool:
    if not _STARTS_AS_JSON.match(text):
        return False
    try:
        loads(text)
    except JsonError:
        return False
    return True
