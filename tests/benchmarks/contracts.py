"""Seeded contracts in which no two tools are alike, and a different edit for each tool."""

import copy
from random import Random

WORDS = (
    "account branch channel cursor folder invoice issue label limit member message order owner page "
    "project query region release report sort status tag team title token user version window".split()
)


def sentence(random, length=8):
    return " ".join(random.choices(WORDS, k=length))


def field(random, depth=1):
    kinds = [
        lambda: {"type": "string"},
        lambda: {"type": "string", "maxLength": random.randint(8, 300)},
        lambda: {"type": "string", "enum": random.sample(WORDS, random.randint(2, 6))},
        lambda: {"type": "string", "pattern": f"^[a-z0-9-]{{1,{random.randint(4, 40)}}}$"},
        lambda: {"type": "integer", "minimum": 1, "maximum": random.randint(10, 1000)},
        lambda: {"type": "boolean", "default": False},
        lambda: {"anyOf": [{"type": "number"}, {"type": "null"}], "default": None},
        lambda: {"type": "array", "items": field(random, 0)},
        lambda: fields(random, 0, 3),
    ]
    return random.choice(kinds if depth else kinds[:-2])() | {"description": sentence(random)}


def fields(random, depth, count):
    properties = {name: field(random, depth) for name in random.sample(WORDS, count)}
    return {"type": "object", "properties": properties, "required": list(properties)[: random.randint(1, 2)]}


def tools(count, seed=0):
    random = Random(seed)
    return [
        {
            "name": f"{random.choice(WORDS)}_{number}",
            "description": sentence(random, 20),
            "inputSchema": fields(random, 1, random.randint(2, 8)),
        }
        for number in range(count)
    ]


def edited(entries, every=1, seed=1):
    random, entries = Random(seed), copy.deepcopy(entries)
    for tool in entries[::every]:
        schema = tool["inputSchema"]
        properties = schema["properties"]
        name = random.choice(list(properties))
        match random.randrange(6):
            case 0:
                properties[f"new_{name}"] = field(random)
            case 1:
                properties[name]["description"] = sentence(random)
            case 2:
                properties[name] = field(random)
            case 3:
                schema["required"] = sorted({*schema["required"]} ^ {name})
            case 4:
                del properties[name]
                schema["required"] = [each for each in schema["required"] if each != name]
            case 5:
                properties[name] = {"anyOf": [properties[name], {"type": "null"}]}
    return entries


def value(random, schema):
    """One that the schema accepts."""
    if "enum" in schema:
        return random.choice(schema["enum"])
    match schema.get("type"):
        case "object":
            held = schema["properties"]
            names = [name for name in held if name in schema["required"] or random.random() < 0.5]
            return {name: value(random, held[name]) for name in names}
        case "array":
            return [value(random, schema["items"]) for _ in range(2)]
        case "string":
            return f"{random.randrange(2**16):x}"
        case "boolean":
            return random.random() < 0.5
    return random.randint(1, 10)
