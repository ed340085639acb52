import csv
import io

import pytest
from markdown_it import MarkdownIt

from coco_tui.errors import CocoError
from coco_tui.reports.tables import formats
from coco_tui.reports.tables.finding import table_in_matches, table_in_result
from coco_tui.reports.tables.model import Table, cell, column_title
from coco_tui.util.csv_rows import parse_csv
from coco_tui.util.json_paths import ParsedTexts, parse_path
from coco_tui.util.jsonvalue import dumps, format_path, loads

ROWS = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]
CSV = "id,name\n1,a\n2,b\n"


def texts(*bodies):
    return {"content": [{"type": "text", "text": body} for body in bodies]}


def found_in(result):
    return table_in_result(result, ParsedTexts())


@pytest.mark.parametrize(
    ("result", "second_row"),
    [
        (
            {"structuredContent": {"page": {"items": ROWS}, "one": [{"x": 1}]}},
            "$.structuredContent.page.items[1]",
        ),
        (texts(dumps(ROWS)), "$.content[0].json[1]"),
        (texts("Found two.", dumps({"rows": ROWS})), "$.content[1].json.rows[1]"),
        (texts(*map(dumps, ROWS)), "$.content[1].json"),
        (texts(CSV), "$.content[0].csv[1]"),
        (texts(CSV.replace(",", "\t")), "$.content[0].csv[1]"),
        ({"contents": [{"uri": "a:b", "mimeType": "text/csv", "text": CSV}]}, "$.contents[0].csv[1]"),
        (
            {"content": [{"type": "resource", "resource": {"uri": "a:b", "text": dumps(ROWS)}}]},
            "$.content[0].resource.json[1]",
        ),
        (
            {"messages": [{"role": "user", "content": texts(CSV)["content"][0]}]},
            "$.messages[0].content.csv[1]",
        ),
    ],
)
def test_a_list_of_objects_is_found_wherever_it_sits(result, second_row):
    table = found_in(result).table
    assert table.rows == parse_path(table.source).values(result) == ROWS
    assert format_path(table.location_of(1)) == second_row
    assert parse_path(table.narrowed(1, ("name",))).values(result) == ROWS[1:]


@pytest.mark.parametrize(
    "text",
    ["Hello, world\nGoodbye, all\nYes, no\n", "a,b\n1,2\n", "[1, 2]", "[{}]", "x = 1;\ny = 2;\nz = 3;", ""],
)
def test_other_text_is_no_table(text):
    assert found_in(texts(text)) is None


def test_a_list_that_is_a_detail_of_an_object_is_not_the_main_thing():
    issue = {"id": 1, "title": "a", "labels": [{"name": "bug"}, {"name": "ui"}]}
    page = found_in({"structuredContent": {"items": ROWS, "total": 2}})
    assert not found_in({"structuredContent": issue}).is_main
    assert (page.is_main, page.beside) == (True, {"total": 2})


@pytest.mark.parametrize(
    "text", ["\ufeff" + CSV, CSV.replace("\n", "\r\n"), f"\n{CSV}\n  \n", CSV.replace(",", ";")]
)
def test_csv_is_read_as_people_save_it(text):
    assert parse_csv(text) == ROWS


def test_csv_loses_no_field_and_no_spelling():
    rows = parse_csv('zip,n,n\n007,1.10,"a,\nb",extra\n12,,c\n')
    assert dumps(rows) == (
        '[{"zip":"007","n":1.10,"n (3)":"a,\\nb","column 4":"extra"},{"zip":"12","n":"","n (3)":"c"}]'
    )


def test_columns_come_from_every_row_and_small_objects_are_split():
    rows = [{"id": 1, "by": {"login": "a"}}, {"id": 2, "by": None}] * 200 + [{"late": 1, "by": {"mail": "m"}}]
    assert list(map(column_title, Table.at((), rows).columns)) == ["id", "by.login", "by.mail", "late"]


def sorted_values(values, is_descending=False):
    table = Table.at((), [{} if value is ... else {"v": value} for value in values])
    steps = table.sort_steps(("v",), is_descending)
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return [values[index] for index in stop.value]


def test_sorting_is_natural_and_exact_with_empty_cells_last():
    values = [None, "ISS-10", 2**64 + 1, "iss-9", ..., 2**64, -1.5]
    assert sorted_values(values) == [-1.5, 2**64, 2**64 + 1, "iss-9", "ISS-10", None, ...]
    assert sorted_values(values, True) == ["ISS-10", "iss-9", 2**64 + 1, 2**64, -1.5, None, ...]


MIXED = [{"a b": value, "n": n} for n, value in enumerate([1, True, "1", None, 'x"]', [1], [1, 2], {"k": 1}])]


@pytest.mark.parametrize("source", ["$.rows[*]", "$..[?@.n < 3 || @.n >= 3]", "$.rows[? @.n != 99 ]"])
def test_narrowing_keeps_exactly_the_rows_with_the_cells_value(source):
    document, query = {"rows": [*MIXED, {"n": 8}]}, parse_path(source)
    table = table_in_matches(query, query.select(document), ParsedTexts()).table
    for index, row in enumerate(table.rows):
        assert parse_path(table.narrowed(index, ("a b",))).values(document) == [row]


def test_a_slice_cannot_be_narrowed():
    with pytest.raises(CocoError, match="filter first"):
        Table(ROWS, "$[:2]").narrowed(0, ("id",))


def test_csv_keeps_numbers_and_line_breaks_and_runs_no_formula():
    values = [*loads("[1.10, -5, null]"), "=1+1", " @x", "-5", 'a,"b"\r\nc', "d\re", ["x"]]
    text = formats.to_csv([{"=v": value, "n": 0} for value in values], [("=v",), ("n",)])
    fields = [record[0] for record in csv.reader(io.StringIO(text, newline=""))]
    assert fields == ["'=v", "1.10", "-5", "", "'=1+1", "' @x", "-5", 'a,"b"\r\nc', "d\re", '["x"]']
    assert text.endswith(",0\n")


@pytest.mark.parametrize("text", ["a|b", "a\\|b", "<b>x</b> *y*", "[a](http://b)", "`a` | ``", "@you"])
def test_markdown_shows_a_cell_as_text(text):
    written = formats.to_markdown([{"t": text, "n": 1}], [("t",), ("n",)])
    cells = [token for token in MarkdownIt().enable("table").parse(written) if token.type == "inline"]
    assert ["".join(child.content for child in each.children) for each in cells] == ["t", "n", text, "1"]
    assert {child.type for child in cells[2].children} <= {"text", "code_inline"}
    assert "| --- | ---: |" in written


def test_json_leaves_out_only_the_hidden_columns():
    rows = [{"a": 1, "b": {"c": 2, "d": 3}}, {"b": None}]
    assert loads(formats.to_json(rows, [("a",), ("b", "c")])) == [{"b": {"d": 3}}, {"b": None}]
    assert cell(rows[0], ("b", "c")) == 2


def test_text_aligns_numbers_and_wide_characters_and_cuts_only_to_fit():
    rows, columns = [{"t": "日本", "n": 5}, {"t": "a long line\nbreaks", "n": 100}], [("t",), ("n",)]
    assert formats.to_text(rows, columns).splitlines()[1:] == [
        "日本" + " " * 19 + "5",
        "a long line\\nbreaks  100",
    ]
    assert formats.to_text(rows, columns, 15).splitlines()[2] == "a long li…  100"


def test_rows_that_share_no_member_are_refused():
    table = Table.at((), [{f"k{n}": n} for n in range(3000)])
    with pytest.raises(CocoError, match="3,000 nearly empty columns"):
        formats.to_csv(table.rows, table.columns)
