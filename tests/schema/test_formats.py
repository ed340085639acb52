import pytest

from coco_tui.schema.formats import format_problem, format_problems


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", ["2024-02-29"], ["2023-02-29", "20240229", "2024-02-29\n"]),
        ("date-time", ["2024-02-29t23:59:60.5+01:00"], ["2024-02-29 10:00:00Z", "2024-02-29T10:00:00"]),
        ("time", ["00:00:00Z"], ["24:00:00Z", "10:00"]),
        ("duration", ["P2W", "PT0.5S", "P1Y2M"], ["P", "PT", "P1DT", "1h"]),
        ("email", ["a.b+c@d", '"a b"@c.d'], ["a", "a b@c"]),
        ("hostname", ["a-b.example."], ["-a", "a-.b", "a..b", "a" * 64]),
        ("ipv4", ["0.0.0.0"], ["1.2.3.256"]),
        ("ipv6", ["::"], ["1.2.3.4"]),
        ("uri", ["urn:x", "https://[::1]/a?b=%20"], ["example.com", "https://a b", "a:%zz"]),
        ("uuid", ["123E4567-e89b-42d3-a456-426614174000"], ["123e4567e89b42d3a456426614174000"]),
        ("json-pointer", ["/a~0/"], ["a", "/~2"]),
    ],
)
def test_a_format_takes_its_own_strings_only(name, good, bad):
    assert [text for text in good + bad if format_problem({"format": name}, text)] == bad


def test_a_string_may_fit_any_branch_and_any_unknown_format():
    day, own = ({"type": "string", "format": name} for name in ("date", "own"))
    schema = {"properties": {"a": {"items": day}, "b": {"anyOf": [day, own]}}}
    found = format_problems(schema, {"a": ["2026-01-01", "soon"], "b": "soon"})
    assert [path for path, _ in found] == [("a", 1)]
