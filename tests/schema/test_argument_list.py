from coco_tui.schema.argument_list import argument_list, example_arguments

ISSUE = {
    "type": "object",
    "required": ["title", "labels", "size"],
    "properties": {
        "title": {"type": "string", "description": "What is wrong"},
        "size": {"type": "integer", "minimum": 5, "maximum": 9},
        "state": {"enum": ["open", "closed"], "default": "open"},
        "labels": {"type": "array", "items": {"$ref": "#/$defs/label"}},
    },
    "$defs": {
        "label": {
            "type": "object",
            "required": ["name"],
            "properties": {"name": {"type": "string"}, "parent": {"$ref": "#/$defs/label"}},
        }
    },
}


def test_members_follow_their_argument_and_a_recursive_one_is_listed_once():
    rows = [(each.depth, each.name, each.summary) for each in argument_list(ISSUE)]
    assert rows == [
        (0, "title", "string · required"),
        (0, "size", "integer 5–9 · required"),
        (0, "state", 'choice · one of "open", "closed" · default "open"'),
        (0, "labels", "array of object · required"),
        (1, "name", "string · required"),
        (1, "parent", "object"),
    ]
    assert argument_list(ISSUE)[0].description == "What is wrong"
    assert len(argument_list(ISSUE, nested=False)) == 4


def test_each_alternative_of_a_union_has_its_own_members():
    branches = [
        {"title": title, "type": "object", "properties": {name: {"type": "number"}}}
        for title, name in (("Circle", "radius"), ("Square", "side"))
    ]
    rows = argument_list({"type": "object", "properties": {"shape": {"oneOf": branches}}})
    assert [(each.depth, each.name, each.is_alternative) for each in rows] == [
        (0, "shape", False),
        (1, "Circle", True),
        (2, "radius", False),
        (1, "Square", True),
        (2, "side", False),
    ]


def test_the_example_holds_the_required_arguments():
    assert example_arguments(ISSUE) == {"title": "TITLE", "size": 5, "labels": [{"name": "NAME"}]}


def test_what_is_no_schema_has_no_arguments():
    for schema in (None, True, [], {"type": "object"}, {"properties": 3}):
        assert (argument_list(schema), example_arguments(schema)) == ([], {})
