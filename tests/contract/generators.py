"""Random schemas, mutations of them, and values near them."""

import copy

from coco_tui.schema.refs import subschemas

NAMES = ["a", "b", "c", "xa"]
STRINGS = ["", "a", "b", "ab", "abc", "0", "12", "A", "xa", "a-1"]
NUMBERS = [-1, 0, 1, 2, 3, 4, 6, 0.5, 1.5, 2.25, -0.5]
SCALARS = [None, True, False, *STRINGS, *NUMBERS]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]
PATTERNS = ["^a", "^[a-z]+$", r"\d", "^.?$", "^x", "b$", "^(a|ab)*$"]
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def value(random, depth=2):
    roll = random.random()
    if depth and roll < 0.25:
        return [value(random, depth - 1) for _ in range(random.randrange(4))]
    if depth and roll < 0.55:
        return {name: value(random, depth - 1) for name in random.sample([*NAMES, "z"], random.randrange(4))}
    return random.choice(SCALARS)


def keyword(random, depth, draft_7):
    def inner():
        return schema(random, depth - 1, draft_7)

    def below():
        return {"$ref": "#/definitions/D"} if random.random() < 0.15 else inner()

    def names():
        return random.sample(NAMES, random.randint(1, 2))

    def several():
        return [inner() for _ in range(random.randint(1, 3))]

    makers = [
        ("type", lambda: random.choice(TYPES)),
        ("type", lambda: random.sample(TYPES, 2)),
        ("enum", lambda: [value(random, random.choice([0, 0, 1])) for _ in range(random.randint(1, 4))]),
        ("const", lambda: value(random, 1)),
        (random.choice(["minimum", "exclusiveMinimum"]), lambda: random.choice(NUMBERS)),
        (random.choice(["maximum", "exclusiveMaximum"]), lambda: random.choice(NUMBERS)),
        ("multipleOf", lambda: random.choice([1, 2, 3, 0.5, 0.25])),
        (
            random.choice(["minLength", "minItems", "minProperties", "minContains"]),
            lambda: random.randrange(4),
        ),
        (
            random.choice(["maxLength", "maxItems", "maxProperties", "maxContains"]),
            lambda: random.randrange(4),
        ),
        ("pattern", lambda: random.choice(PATTERNS)),
        ("uniqueItems", lambda: random.random() < 0.8),
        ("required", names),
        ("dependencies" if draft_7 else "dependentRequired", lambda: {random.choice(NAMES): names()}),
    ]
    if depth > 0:
        makers += [
            *[("properties", lambda: {name: below() for name in names()})] * 3,
            *[(each, several) for each in ("allOf", "anyOf", "oneOf", "items" if draft_7 else "prefixItems")],
            *[(each, below) for each in ("items", "contains", "additionalProperties")],
            *[(each, inner) for each in ("not", "if", "then", "else", "propertyNames")],
            *[
                (each, inner)
                for each in ("unevaluatedProperties", "additionalItems" if draft_7 else "unevaluatedItems")
            ],
            ("patternProperties", lambda: {random.choice(PATTERNS): inner()}),
            ("dependencies" if draft_7 else "dependentSchemas", lambda: {random.choice(NAMES): inner()}),
        ]
    name, make = random.choice(makers)
    made = {name: make()}
    return {"if": inner(), **made} if name in ("then", "else") else made


def schema(random, depth, draft_7):
    made = {}
    for _ in range(random.choice([0, 1, 1, 2, 2, 3])):
        made |= keyword(random, depth, draft_7)
    # jsonschema cannot apply `additionalItems` beside a boolean `items`.
    return made or random.choice([{}, {"not": {}}] if draft_7 else [True, False, {}])


def document(random):
    draft_7 = random.random() < 0.25
    root = {"type": "object", "required": ["x"], "properties": {"x": schema(random, 2, draft_7) or {}}}
    root["definitions"] = {"D": schema(random, 1, draft_7)}
    return root | ({"$schema": DRAFT_7} if draft_7 else {})


def mutate(random, root):
    mutant = copy.deepcopy(root)
    draft_7 = "$schema" in root
    for _ in range(random.choice([1, 1, 2])):
        nodes = [node for path, node in subschemas(mutant) if path and isinstance(node, dict)]
        if not nodes:
            break
        node, roll = random.choice(nodes), random.random()
        if node and roll < 0.3:
            del node[random.choice(list(node))]
        elif roll < 0.45:
            moved = dict(node)
            node.clear()
            node[random.choice(["allOf", "anyOf", "oneOf"])] = [
                moved,
                *[schema(random, 1, draft_7)] * (roll < 0.4),
            ]
        else:
            node.update(keyword(random, 1, draft_7))
    return mutant


def mutation(random):
    before = document(random)
    return before, mutate(random, before)


def extension(random):
    """A closed object that gains a property, often with other edits."""
    before = document(random)
    closer = random.choice(["additionalProperties", "unevaluatedProperties"])
    properties = {"a": schema(random, 1, "$schema" in before)}
    before["properties"]["x"] = {"type": "object", "properties": properties, closer: False}
    after = copy.deepcopy(before)
    after["properties"]["x"]["properties"]["b"] = schema(random, 0, "$schema" in before)
    after["properties"]["x"]["required"] = ["b"] if random.random() < 0.4 else []
    return before, mutate(random, after) if random.random() < 0.7 else after
