import pytest

from coco_tui.contract.headers import InvalidHeaderMark, header_parameters


def marked(name="A", kind="string"):
    return {"type": kind, "x-mcp-header": name}


def test_marks_map_to_argument_paths():
    nested = {"properties": {"properties": marked("B", ["integer", "null"])}}
    data = {"default": marked("C")}
    schema = {"properties": {"a": marked(), "n": nested, "x-mcp-header": data}}
    assert header_parameters(schema) == {"A": ("a",), "B": ("n", "properties")}
    assert header_parameters(None) == {}


@pytest.mark.parametrize(
    "schema",
    [
        *({"properties": {"a": marked(name)}} for name in ("", "a b", "a\n", "é", "a:", 3)),
        *({"properties": {"a": marked(kind=kind)}} for kind in ("number", "array", "object", "null", None)),
        {"properties": {"a": marked("Region"), "b": marked("REGION")}},
        marked(),
        {"properties": {"a": {"items": marked()}}},
        {"anyOf": [{"properties": {"a": marked()}}]},
        {"$defs": {"properties": marked()}},
    ],
)
def test_a_mark_that_the_specification_forbids_is_refused(schema):
    with pytest.raises(InvalidHeaderMark, match="x-mcp-header at"):
        header_parameters(schema)
