"""Keeps what was typed into forms for the next launch, without its secrets."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.client.manager import ManagedServer
from coco_tui.contract.masks import MASK
from coco_tui.secrets.classification import is_sensitive_name
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_list, as_object, as_text, dumps, loads

if TYPE_CHECKING:
    from coco_tui.store.drafts import DraftStore

_NAME = r"(?<![\w.-])([\w.-]++)[\"']?\s*+[:=]"


class _Form(NamedTuple):
    """An open form whose draft is saved."""

    take: Callable[[], JsonObject]
    definition: JsonObject
    # As it was when the form was opened or last stored. An untouched form overwrites no other Coco's draft.
    stored: JsonObject


class DraftSaver:
    """A draft is `{"raw": text}`, or `{"value": arguments, "unparsed": [[labels, text]]}`; `{}` is none."""

    def __init__(self, store: "DraftStore | None", masker: Masker) -> None:
        self._store = store
        self._masker = masker
        self._forms: dict[tuple[int, str], _Form] = {}

    def track(
        self, server: ManagedServer, name: str, take: Callable[[], JsonObject], definition: JsonObject
    ) -> JsonObject:
        """Give a form's stored draft, and from now on keep what `take` gives.

        `definition` is the tool's, whose schema may mark fields as secret.
        """
        key = server.saved.id, name
        if known := self._forms.get(key):
            stored = known.stored
        else:
            stored = as_object(self._store.get(*key)) if self._store else {}
        self._forms[key] = _Form(take, definition, stored)
        return stored

    def save(self) -> None:
        """Store the changed drafts. Call it only on quitting: a half-typed secret cannot be recognised."""
        drafts = {key: form.take() for key, form in self._forms.items()}
        changed = {
            key: draft for key, draft in drafts.items() if dumps(draft) != dumps(self._forms[key].stored)
        }
        if self._store and changed:
            self._store.put_all(
                {
                    key: self._masked(draft, self._forms[key].definition) or None
                    for key, draft in changed.items()
                }
            )
            for key, draft in changed.items():
                self._forms[key] = self._forms[key]._replace(stored=draft)

    def _masked(self, draft: JsonObject, definition: JsonObject) -> JsonObject:
        from coco_tui.secrets.marked_fields import marked_fields

        strict, marked = self._masker.strict, set(marked_fields(definition.get("inputSchema")))
        strict.learn_tools([definition])

        def is_secret(name: str) -> bool:
            return name in marked or is_sensitive_name(name)

        def masked_value(value: Json) -> Json:
            return strict.value({"name": definition.get("name"), "arguments": value})["arguments"]

        def masked_text(text: str) -> str:
            try:
                value = loads(text)
            except JsonError:
                # In broken JSON nothing says where a secret ends.
                name = next((match for match in re.finditer(_NAME, text) if is_secret(match[1])), None)
                return strict.text(f'{text[: name.end()]} "{MASK}"' if name else text)
            masked = masked_value(value)
            return strict.text(text) if masked == value else dumps(masked, indent=2)

        if "value" not in draft:
            return {name: masked_text(as_text(text)) for name, text in draft.items()}
        unparsed = [
            [labels, masked_text(text)]
            for labels, text in as_list(draft.get("unparsed"))
            if not any(map(is_secret, labels))
        ]
        return {"value": masked_value(draft["value"]), "unparsed": unparsed}
