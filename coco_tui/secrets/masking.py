"""Masks the credentials that Coco knows, on their way to the screen or to a command's output.

A mask replaces only the content of a string: never a number, a key, or a name or enum in a contract.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from coco_tui.contract.masks import MASK
from coco_tui.contract.snapshot import Snapshot
from coco_tui.secrets.classification import is_telling_name
from coco_tui.secrets.indicators import URL_LOGIN, telling_places
from coco_tui.secrets.json_text import Edit, JsonText, edited
from coco_tui.secrets.known_values import KnownValues, Span
from coco_tui.secrets.literals import contains
from coco_tui.util.jsonvalue import Json, JsonError, dumps, loads

if TYPE_CHECKING:
    from coco_tui.secrets.redaction import Redactor

__all__ = ["MASK", "Masker"]

# What callers of a tool depend on.
_TERMS = r'"(?:name|enum|const|required|pattern|format|type|\$ref)"\s*:\s*(?=["\[])'
_PROSE = ("description", "title", "instructions")
_STARTS_AS_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*(?:[\[{"\d-]|true|false|null))')
_NAMED = (
    r"(?<![\w.-])(?P<tag>(?<=<))?(?P<flag>(?=--))?(?P<name>[\w.-]{1,80}+)"
    # The value of a setting, of an XML element, or of a command's option.
    r"(?P<link>[\"']?[ \t]*[:=][ \t]*|(?(tag)>(?=[^<\s]{1,8192}+</)|(?!))|(?(flag) (?![-$])|(?!)))"
    r"(?=(?:(?i:bearer|basic|token) +)?"
    r"(?:\"(?P<quoted>(?:[^\"\\\n]|\\.){1,8192}+)\"|'(?P<single>[^'\n]{1,8192}+)'"
    r"|(?P<bare>[^\s,;&\"'<>(){}\[\]=][^\s,;&\"'<>(){}]{0,8192}+)))"
)
_NEXT_WORD = re.compile(r'"\s*,\s*(?="[^-$])')
_PAIRED = re.compile(r'"\s*,\s*"value"\s*:\s*')


class Masker:
    """Hunts credentials by value. A weak value, such as `1234`, is masked only beside a telling name."""

    def __init__(self, credentials: Iterable[str] = (), weak: Iterable[str] = ()) -> None:
        self._credentials = KnownValues(credentials)
        self._weak = frozenset(weak)

    def add(self, credentials: Iterable[str], weak: Iterable[str] = ()) -> None:
        if new := set(credentials) - self._credentials.values:
            self._credentials = KnownValues(self._credentials.values | new)
        self._weak = self._weak.union(weak)

    @property
    def credentials(self) -> KnownValues:
        return self._credentials

    @cached_property
    def strict(self) -> "Redactor":
        """The masker for what is kept or shared, which also hides the secrets inside calls."""
        from coco_tui.secrets.redaction import Redactor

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
        if self._is_idle:
            return value
        text = dumps(value)
        masked = edited(text, self._json_edits(text, is_contract)) if self._may_hold_secret(text) else text
        return value if masked == text else loads(masked)

    def contract(self, snapshot: Snapshot) -> Snapshot:
        parts = [snapshot.server_info, snapshot.capabilities, {"instructions": snapshot.instructions}]
        info, capabilities, prose, lists = self.value([*parts, snapshot.lists], is_contract=True)
        errors = {kind: self.text(reason) for kind, reason in snapshot.errors.items()}
        return replace(
            snapshot, server_info=info, capabilities=capabilities, lists=lists, errors=errors, **prose
        )

    def edits(self, text: str, key: str = "", *, is_prose: bool = False) -> Iterator[Edit]:
        """What to replace in a text. `key` names the member that holds it, if one does."""
        if self._is_idle:
            return
        if "…" not in text and not self._may_hold_secret(text):
            return
        if _is_json(text):
            yield from self._json_edits(text)
            return
        spans = [*(() if is_prose else self._named_spans(text)), *self._value_spans(text, key)]
        yield from (Edit(start, end, MASK) for start, end in spans)

    @property
    def _is_idle(self) -> bool:
        return not (self._credentials.values or self._weak)

    def _may_hold_secret(self, text: str) -> bool:
        if self._credentials.may_be_in(text):
            return True
        return bool(self._weak) and any(each in text or not each.isalnum() for each in self._weak)

    def _places(self, text: str) -> Iterator[int]:
        """Places in JSON text whose strings deserve a closer look."""
        yield from self._credentials.places(text)
        if self._weak:
            yield from telling_places(text)

    def _value_spans(self, text: str, key: str) -> Iterator[Span]:
        return self._credentials.spans(text)

    def _is_secret(self, name: str, value: str) -> bool:
        """Whether a value is a secret because of the name that it goes by."""
        return value in self._weak and is_telling_name(name)

    def _is_secret_in_text(self, match: re.Match[str]) -> bool:
        return self._is_secret(match["name"], match[str(match.lastgroup)])

    def _named_spans(self, text: str) -> Iterator[Span]:
        if not ("=" in text or ":" in text or "</" in text or "--" in text):
            return
        for match in re.finditer(_NAMED, text):
            # After a quoted name, a bare value is a number or the like in a piece of JSON.
            if not (match["bare"] and match["link"][0] in "\"'") and self._is_secret_in_text(match):
                yield match.span(str(match.lastgroup))
        for match in re.finditer(URL_LOGIN, text):
            if self._is_secret("password", match[1]):
                yield match.span(1)

    def _json_edits(self, text: str, is_contract: bool = False) -> list[Edit]:
        if not (places := list(self._places(text))):
            return []
        document = JsonText(text)
        edits: list[Edit] = []
        is_contract = is_contract or contains(text, '"inputSchema"') or contains(text, '"requestedSchema"')
        terms = document.values_matching(re.compile(_TERMS)) if is_contract else set()
        for string in document.strings_at(places):
            content = document.read(string)
            if (start := document.value_after(string)) is not None:
                edits += self._member_edits(document, content, start, is_contract)
            elif string not in terms:
                key = document.key_of(string)
                edits += document.placed(
                    string, self.edits(content, key, is_prose=is_contract and key in _PROSE)
                )
                # A list of variables or headers spells each as `{"name": …, "value": …}`.
                if key in ("name", "key") and (pair := _PAIRED.match(text, string[1])):
                    edits += self._member_edits(document, content, pair.end(), is_contract)
                # A command as a list has an option's value in the next item.
                if (
                    not key
                    and re.fullmatch(r"--[\w-]+", content)
                    and (word := _NEXT_WORD.match(text, string[1]))
                ):
                    edits += self._member_edits(document, content, word.end(), is_contract)
        return edits

    def _member_edits(self, document: JsonText, name: str, start: int, is_contract: bool) -> Iterator[Edit]:
        if (string := document.string_from(start)) and self._is_secret(name, document.read(string)):
            yield Edit(*string, MASK)


def _is_json(text: str) -> bool:
    if not _STARTS_AS_JSON.match(text):
        return False
    try:
        loads(text)
    except JsonError:
        return False
    return True
