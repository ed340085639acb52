"""Collects the values in a server's latest calls and results, and suggests them for fields."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from coco_tui.client.calls import CALL_TOOL, Outcome, Status
from coco_tui.client.content import parts_of
from coco_tui.client.manager import ManagedServer
from coco_tui.contract.masks import MASK
from coco_tui.schema.field import Field, FieldRole
from coco_tui.schema.value_builder import ABSENT
from coco_tui.secrets.classification import is_sensitive_name
from coco_tui.secrets.marked_fields import marked_fields
from coco_tui.tui.form.field_editor import Suggestion
from coco_tui.tui.form.field_line import is_secret
from coco_tui.tui.form.value_fit import Name, converted
from coco_tui.tui.toolkit.tree.json_branch import embedded_json
from coco_tui.util.jsonvalue import Json, JsonPath, as_object, dumps

_MOST_CALLS = 30
_MOST_MEMBERS = 500
_MOST_SUGGESTIONS = 200
_LONGEST_VALUE = 2000
_LONGEST_PARSED = 2**20
_MOST_TEXTS = 20
_SHORTEST_ECHO = 4


class _Value(NamedTuple):
    value: Json
    key: str
    source: str


class RecentValues:
    """The values of the latest successful calls, without their secrets."""

    def __init__(self, server: ManagedServer, stored: Callable[[int], Iterable[Outcome]]) -> None:
        """`stored` gives so many calls from the history, newest first. It is read when a field first asks."""
        self._server = server
        self._stored: Callable[[int], Iterable[Outcome]] | None = stored
        # Each call's values by their names, with the newest call first.
        self._calls: deque[dict[Name, list[_Value]]] = deque(maxlen=_MOST_CALLS)
        self._secrets: set[str] = set()
        self._last_found: tuple[Field, list[Suggestion]] | None = None

    def note(self, outcome: Outcome) -> None:
        self._calls.appendleft(self._values_of(outcome))
        self._last_found = None

    def _values_of(self, outcome: Outcome) -> dict[Name, list[_Value]]:
        call, tools = outcome.call, self._server.lists.get("tools")
        source = call.name or ""
        tool = tools.find(source) if tools and call.method == CALL_TOOL else None
        schemas = [tool.definition.get(key) for key in ("inputSchema", "outputSchema")] if tool else []
        marked = {name for schema in schemas for name in marked_fields(schema)}
        found: dict[Name, list[_Value]] = {}
        # The history has masked the call's secret, so a result that repeats it cannot be recognised.
        may_echo = MASK in dumps(call.arguments)
        for document in (None if may_echo else result_data(outcome.result), call.arguments):
            for path, value in scalars_in(document):
                keys = [step for step in path if isinstance(step, str)]
                if any(key in marked or is_sensitive_name(key) for key in keys):
                    self._secrets.add(str(value))
                elif keys and outcome.status is Status.OK:
                    found.setdefault(Name.of(source, keys), []).append(_Value(value, keys[-1], source))
        return found

    def suggest(self, owner: str, field: Field) -> list[Suggestion]:
        """Return the values for a field of the tool or prompt `owner`: by fit, and then newest first."""
        if self._stored:
            stored, self._stored = self._stored, None
            self._calls.extend(map(self._values_of, stored(_MOST_CALLS - len(self._calls))))
        if self._last_found is None or self._last_found[0] is not field:
            self._last_found = field, list(islice(self._suggestions(owner, field), _MOST_SUGGESTIONS))
        return self._last_found[1]

    def _suggestions(self, owner: str, field: Field) -> Iterator[Suggestion]:
        fields = [field, *field.ancestors()]
        if any(map(is_secret, fields)):
            return
        wanted = Name.of(
            owner, [each.label for each in fields[::-1] if each.role in (FieldRole.PROPERTY, FieldRole.ENTRY)]
        )
        groups = [
            (fit, each) for call in self._calls for name, each in call.items() if (fit := wanted.fit(name))
        ]
        seen = set()
        for _, values in sorted(groups, key=lambda group: -group[0]):
            for each in values:
                if (value := converted(field.shape, each.value)) is not ABSENT:
                    text = field.text_for(value)
                    if text not in seen and not self._is_secret(each):
                        yield Suggestion(text, f"{each.key} in {each.source}")
                    seen.add(text)

    def _is_secret(self, found: _Value) -> bool:
        text = found.value if isinstance(found.value, str) else dumps(found.value)
        if MASK in text or any(len(each) >= _SHORTEST_ECHO and each in text for each in self._secrets):
            return True
        member = {found.key: text}
        return bool(self._server.masker.strict.value(member) != member)


def result_data(result: Json) -> Json:
    """Return the structured content, or else the JSON of each of the first texts."""
    if (structured := as_object(result).get("structuredContent")) is not None:
        return structured
    first = {key: each[:_MOST_TEXTS] for key, each in as_object(result).items() if isinstance(each, list)}
    texts = [
        part.body for part in parts_of(first) if part.kind == "text" and len(part.body) <= _LONGEST_PARSED
    ]
    found = [data for data in map(embedded_json, texts) if data is not None]
    return found[0] if len(found) == 1 else found


def scalars_in(document: Json) -> Iterator[tuple[JsonPath, Json]]:
    """Yield a limited number of the short strings and the numbers, those nearest to the top first."""
    start: JsonPath = ()
    pending, room = deque([(start, document)]), _MOST_MEMBERS
    while pending:
        path, value = pending.popleft()
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            # A long list leaves room for the members of its first items.
            taken = list(islice(members, room if isinstance(value, dict) else room // 8))
            pending += [((*path, step), member) for step, member in taken]
            room -= len(taken)
        elif isinstance(value, str):
            if 0 < len(value) <= _LONGEST_VALUE:
                yield path, value
        elif value is not None and not isinstance(value, bool):
            yield path, value
