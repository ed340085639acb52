"""Holds the message shapes against the specification's schemas, on valid messages with one member changed."""

import json
from itertools import islice

import pytest
from jsonschema.validators import validator_for

from coco_tui.protocol import revisions
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.rules.decoding import decoder
from coco_tui.rules.messages import shapes_of
from coco_tui.rules.shapes import mismatches
from tests.support.shared import shared_path

ABSENT = object()
REPLACEMENTS = [ABSENT, None, True, -1, 1.5, "a/bc", [], {}]
# The text is base64 and a MIME type too.
SCALARS = {"string": "a/bc", "integer": 1, "number": 0.5, "boolean": True, "null": None, None: "a/bc"}
ERRORS = (
    "URLElicitationRequiredError",
    "MissingRequiredClientCapabilityError",
    "UnsupportedProtocolVersionError",
)


class Specification:
    def __init__(self, revision):
        self.document = json.loads(shared_path(f"cases/mcp-schema/{revision}.json").read_text())
        self.key = "$defs" if "$defs" in self.document else "definitions"
        self.definitions = self.document[self.key]
        self.expanded = set()
        # The generated schemas lost these from the TypeScript that they were made from.
        for scalars in (
            self.definitions.get("JSONValue", {}).get("anyOf", [{}])[-1],
            *self._answer_values(),
        ):
            if isinstance(scalars.get("type"), list):
                scalars["type"].append("number")
        # A missing envelope has a rule of its own.
        if envelope := self.definitions.get("RequestMetaObject"):
            envelope["required"] = []
            for each in self.definitions.values():
                if each.get("properties", {}).get("_meta", {}).get("$ref", "").endswith("RequestMetaObject"):
                    each["required"].remove("_meta")

    def _answer_values(self):
        if answer := self.definitions.get("ElicitResult"):
            value = answer["properties"]["content"]["additionalProperties"]
            yield from value.get("anyOf", [value])

    def judge(self, schema):
        return validator_for(self.document)({**schema, self.key: self.definitions}).is_valid

    def resolve(self, schema):
        if "$ref" in schema:
            return self.resolve(self.definitions[schema["$ref"].rpartition("/")[2]])
        if parts := [self.resolve(each) for each in schema.get("allOf", [])]:
            return {
                "type": "object",
                "properties": {name: one for each in parts for name, one in each["properties"].items()},
                "required": [name for each in parts for name in each.get("required", [])],
            }
        return schema

    def smallest(self, schema):
        return next(self.examples(schema))[0]

    def examples(self, schema):
        """Yield a small valid value and a path in it, for each member, item and alternative of the schema."""
        reference, schema = schema.get("$ref", ""), self.resolve(schema)
        kind = schema.get("type")
        if reference.endswith("JSONObject"):
            yield {}, ()
        elif "anyOf" in schema:
            for option in schema["anyOf"]:
                yield from self.examples(option)
        elif "const" in schema or "enum" in schema:
            yield from ((value, ()) for value in schema.get("enum") or [schema["const"]])
        elif kind == "array":
            yield [], ()
            yield from (([item], (0, *path)) for item, path in self.examples(schema["items"]))
        elif kind == "object":
            members = schema.get("properties", {})
            base = {name: self.smallest(members[name]) for name in schema.get("required", [])}
            yield base, ()
            # A definition that many messages share is gone through in depth once.
            depth = 1 if reference in self.expanded else None
            self.expanded |= {reference} - {""}
            extra = schema.get("additionalProperties")
            for name, member in (members | ({"x": extra} if extra and extra is not True else {})).items():
                for value, path in islice(self.examples(member), depth):
                    yield {**base, name: value}, (name, *path)
        else:
            yield from ((SCALARS[each], ()) for each in (kind if isinstance(kind, list) else [kind]))

    def parts(self, shapes):
        """Yield the name, the schema and the shape of each part of a message."""
        for name, definition in self.definitions.items():
            members = definition.get("properties", {})
            if name in ERRORS:
                code = self.smallest(members["error"])["code"]
                yield name, members["error"], shapes.error(code)
            elif method := members.get("method", {}).get("const"):
                is_request = name.endswith("Request")
                # From 2026-07-28, a server's requests and their answers are parts of other messages.
                if "id" in members or "jsonrpc" in members or "DiscoverRequest" not in self.definitions:
                    yield name, members["params"], shapes.of_params(method, is_request)
                    if is_request:
                        result = self.definitions.get(name.replace("Request", "Result"))
                        yield (
                            f"{name}'s result",
                            result or self.definitions["Result"],
                            shapes.of_result(method),
                        )
        for name, kind in (("InputRequiredResult", "input_required"), ("CreateTaskResult", "task")):
            if name in self.definitions:
                yield name, self.definitions[name], shapes.interim_results[kind]


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    if copy[path[0]] is ABSENT:
        del copy[path[0]]
    return copy


def decodes(decode, value):
    try:
        decode(json.dumps(value).encode())
    except ValueError:
        return False
    return True


@pytest.mark.parametrize("revision", revisions.ALL)
def test_a_changed_message_is_refused_exactly_when_the_specification_refuses_it(revision):
    specification, disagreements, refused = Specification(revision), [], 0
    for name, schema, shape in specification.parts(shapes_of(revision)):
        is_valid, decode = specification.judge(schema), decoder(shape)
        for example, path in specification.examples(schema):
            assert is_valid(example), (name, example)
            # The code of an error chooses its shape.
            changes = [] if name in ERRORS and path == ("code",) else REPLACEMENTS[0 if path else 1 :]
            for value in [example, *(replaced(example, path, new) for new in changes)]:
                expected = is_valid(value)
                refused += not expected
                fits = not any(mismatches(shape, value))
                if fits != expected or (decodes(decode, value) and not fits):
                    disagreements.append((name, value, expected))
    assert disagreements[:8] == []
    assert refused > 1000


def described(method, result, revision=revisions.DIALECTS):
    return [(each.path, each.problem) for each in mismatches(shapes_of(revision).of_result(method), result)]


def test_every_fault_of_a_result_is_named_with_its_place():
    image = {"type": "image", "mimeType": "image/png", "data": "data:image/png;base64,AAAA"}
    assert described("tools/call", {"content": [image, {"type": "text"}], "isError": "yes"}) == [
        (("content", 0, "data"), 'is "data:image/png;base64,AAAA", not base64'),
        (("content", 1, "text"), "is missing"),
        (("isError",), 'is "yes", not true or false'),
    ]


def test_a_fault_in_a_union_is_told_of_the_nearest_option():
    assert described("resources/read", {"contents": [{"uri": "a:b", "blob": "?"}]}) == [
        (("contents", 0, "blob"), 'is "?", not base64')
    ]


def test_the_limits_that_only_the_prose_states_are_kept():
    assert described("completion/complete", {"completion": {"values": ["a"] * 101}}, revisions.FIRST)
    image = {"type": "image", "mimeType": "png", "data": ""}
    assert described("prompts/get", {"messages": [{"role": "user", "content": image}]})


def test_a_subscription_ends_with_its_id():
    assert described(
        "subscriptions/listen", {"resultType": "complete", "_meta": {}}, revisions.STATELESS
    ) == [(("_meta", f"{META_PREFIX}subscriptionId"), "is missing")]
