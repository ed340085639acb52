"""The response's table and its query line."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.errors import CocoError
from coco_tui.reports.tables import model
from coco_tui.tui.response import columns
from coco_tui.tui.response.result_view import ResultView
from coco_tui.tui.toolkit.lines import width_of
from coco_tui.util.json_paths import parse_path
from coco_tui.util.jsonvalue import format_path
from tests.support.scripted import text_result, until

PRIORITIES = ("medium", "high", "urgent", "low")
PATH = "$.structuredContent.result"


def issues(count):
    return [
        {"id": f"ISS-{n + 1}", "title": "Leak", "status": "open", "priority": PRIORITIES[n % 4]}
        | {"owner": "ana", "age_days": n * 37 % 365}
        for n in range(count)
    ]


def report(rows, **beside):
    return {"content": [], "structuredContent": {"result": rows, **beside}}


def ids(ui):
    return re.findall(r"ISS-\d+", ui.text("response"))


async def test_the_urgent_rows_oldest_first_take_nine_keys_and_stay_after_a_rerun(result_ui):
    rows = issues(200)
    ui = await result_ui(report(rows), size=(80, 24))
    await ui.press("l", "l", "l", "j", "j", "=", "l", "l", "S")
    urgent = sorted((row for row in rows if row["priority"] == "urgent"), key=lambda row: -row["age_days"])
    assert ids(ui)[:5] == [row["id"] for row in urgent[:5]]
    assert "50 of 200 rows" in ui.text("response")
    assert "age_days ▼" in ui.text("response")
    rows.append({"id": "ISS-999", "priority": "urgent", "age_days": 999})
    await ui.press("ctrl+r")
    await ui.see("51 of 201 rows", "response")
    assert ids(ui)[0] == "ISS-999"
    await ui.press("backspace")
    await ui.lose(" of ", "response")


async def test_the_header_stays_and_numbers_line_up_on_the_point(result_ui):
    ui = await result_ui(report([{"name": "a", "price": price} for price in [*range(200), 1.25, 100.5, 7]]))
    await ui.press("G")
    shown = ui.text("response")
    assert re.search(r"name +price", shown)
    assert re.search(r"a {7}1\.25.*\n.*a {5}100\.5.*\n.*a {7}7", shown)


async def test_a_wide_table_scrolls_sideways_and_holds_its_first_column(result_ui):
    rows = [{"id": f"ISS-{row}"} | {f"column_{n}": n for n in range(300)} for row in range(2)]
    ui = await result_ui(report(rows))
    assert "›" in ui.text("response")
    await ui.press(*"l" * 30)
    assert re.search(r"id +‹ column_.*column_29", ui.text("response"))
    assert "column_0" not in ui.text("response")


async def test_a_cell_has_its_value_and_path_after_a_filter_and_a_sort(result_ui):
    ui = await result_ui(text_result(json.dumps(issues(12))))
    await ui.press("l", "l", "l", "=", "h", "h", "h", "s", "s")
    assert ui.app.rows.node[:2] == ("ISS-9", ("content", 0, "json", 8, "id"))
    assert await ui.copied("y", "p") == "$.content[0].json[8].id"
    await ui.press("s")
    assert ids(ui) == ["ISS-1", "ISS-5", "ISS-9"]


async def test_a_row_opens_into_its_detail(result_ui):
    ui = await result_ui(report(issues(3)))
    await ui.press("j", "enter", "j", "j")
    assert 'title "Leak"' in ui.cursor_line()
    assert await ui.copied("y", "p") == f"{PATH}[1].title"
    await ui.press("h", "h")
    await ui.lose('title "Leak"')


async def test_copy_and_export_take_the_rows_and_columns_in_view(result_ui, tmp_path):
    ui = await result_ui(report([{"a": "x", "b": 2, "c": "=1"}, {"a": "y", "b": 1, "c": "z"}]))
    await ui.press("x", "s")
    await ui.see("1 column hidden", "response")
    assert await ui.copied("y", "s") == "b,c\n1,z\n2,'=1\n"
    assert (await ui.copied("y", "d")).startswith("| b | c |\n| ---: | --- |\n| 1 | z |")
    await ui.press("U", "E", "a")
    await ui.see("table.json")
    await ui.press("ctrl+u", *str(tmp_path), "enter")
    await ui.see("Saved")
    assert [row["a"] for row in json.loads((tmp_path / "table.json").read_text())] == ["y", "x"]


async def test_csv_in_a_text_is_a_table_that_can_be_narrowed(result_ui):
    ui = await result_ui(text_result("id,status\nISS-1,open\nISS-2,closed\nISS-3,open\n"))
    await ui.press("l", "=")
    assert '$.content[0].csv[?@.status == "open"]' in ui.text("response")
    assert ids(ui) == ["ISS-1", "ISS-3"]


async def test_what_stands_beside_the_list_is_named(result_ui):
    ui = await result_ui(report(issues(2), next_cursor="abc") | text_result("Two of many."))
    await ui.see('next_cursor "abc"  1 more block in the tree', "response")
    await ui.press("r")
    await ui.see("Two of many.", "response")


async def test_a_search_finds_a_cell(result_ui):
    ui = await result_ui(report(issues(500)))
    await ui.press("/", *"iss-432", "enter")
    await until(lambda: "ISS-432" in ui.cursor_line())


async def test_the_query_line_completes_names_and_the_view_follows_it(result_ui):
    ui = await result_ui(report(issues(8)))
    await ui.press("$", "tab", "tab", *"pri")
    assert len(ids(ui)) == 8
    await ui.press("tab", *' == "low"')
    assert ids(ui) == ["ISS-4", "ISS-8"]
    await ui.press("enter")
    assert f'{PATH}[?@.priority == "low"]' in ui.text("response")
    await ui.press("$", ".", "down", "tab", "enter")
    assert ui.text("response").count('"Leak"') == 2
    assert await ui.copied("y", "p") == f"{PATH}[3].title"


async def test_a_bad_query_says_where_and_escape_brings_back_the_old_one(result_ui):
    ui = await result_ui(report(issues(8)))
    await ui.press("=", "$", *"$..[?@.id = 1]")
    await ui.see("expected == at column 11", "response")
    await ui.press("enter")
    assert ui.app.rows.is_typing
    await ui.press("escape")
    assert ids(ui) == ["ISS-1", "ISS-1"]
    await ui.press("$", *"$.absent", "enter")
    await ui.see("Nothing matches", "response")


async def test_a_kept_query_does_not_hide_an_error(result_ui, scripted):
    ui = await result_ui(report(issues(8)))
    await ui.press("=")
    scripted.on["tools/call"] = lambda asked: {**text_result("It broke."), "isError": True}
    await ui.press("ctrl+r")
    await ui.see("It broke.", "response")


async def test_keys_are_answered_while_many_rows_are_filtered_and_sorted(result_ui):
    ui = await result_ui(report(issues(20_000)))
    rows = ui.app.rows
    rows.action_sort_descending()
    rows.action_down()
    assert (rows.below(), rows.node.value) == ([[("Sorting…", "muted")]], "ISS-2")
    ui.app.repaint()
    await ui.see("ISS-20000", "response")
    rows.action_keep_rows()
    rows.action_down()
    assert rows.node.value == "ISS-19999"
    ui.app.repaint()
    await ui.see("1 of 20,000 rows", "response")


async def test_a_key_reads_no_more_cells_in_many_rows_than_in_few(result_ui, monkeypatch):
    reads = []
    monkeypatch.setattr(columns, "cell", lambda *place: reads.append(place) or model.cell(*place))
    counts = []
    for size in (100, 20_000):
        ui = await result_ui(report(issues(size)))
        reads.clear()
        await ui.press("j", "l", "k")
        counts.append(len(reads))
    assert 0 < counts[1] <= counts[0]


@pytest.mark.parametrize(("value", "text", "row"), [(22.0, "22.0", "result 22.0"), ("done", "done", "done")])
async def test_a_wrapped_value_is_one_row(result_ui, value, text, row):
    meta = {"fastmcp": {"wrap_result": True}}
    ui = await result_ui({**text_result(text), "structuredContent": {"result": value}, "_meta": meta})
    assert ui.app.rows.count == 1
    assert row in ui.cursor_line()
    assert re.search(r"~\d+ tokens", ui.text("response"))


async def test_a_path_copied_from_any_tab_is_one_that_a_query_takes(result_ui):
    ui = await result_ui(text_result('{"id": 7}'))
    assert await ui.copied("y", "p") == "$.content[0].json.id"
    await ui.press("r", "*")
    await ui.press("/", "7", "enter")
    await until(lambda: ui.app.rows.node.value == 7)
    assert await ui.copied("y", "p") == "$.content[0].json.id"


async def test_a_saved_screen_hides_a_secret_in_the_query(result_ui, tmp_path):
    ui = await result_ui(report([{"password": f"hunter-{n}", "user": "ana"} for n in range(3)]))
    await ui.press("=")
    await ui.see('@.password == "hunter-0"', "response")
    await ui.command("save the screen")
    await ui.see("Save to a file")
    await ui.press("ctrl+u", *str(tmp_path / "screen.svg"), "enter")
    await ui.see("Saved")
    picture = (tmp_path / "screen.svg").read_text()
    assert "@.password" in picture
    assert "hunter" not in picture


CELLS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text("a日\n\x1b\"'", max_size=60),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=3,
)
NAMES = st.sampled_from(["a", "b.x", "b", "", "日本", "json", "a long\nname " * 4])
STEPS = "down next_column previous_column sort hide_column show_columns keep_rows toggle_fold".split()


@given(
    st.lists(st.dictionaries(NAMES, CELLS, min_size=1), min_size=1, max_size=4),
    st.integers(8, 90),
    st.lists(st.sampled_from(STEPS), max_size=8),
)
def test_any_table_fits_its_pane_and_every_cell_has_a_true_path(values, width, steps):
    view, result = ResultView(), report(values)
    view.show({"result": result}, lambda texts: None)
    for step in ["up", *steps]:
        with suppress(CocoError):
            view.table().fit(10)
            getattr(view.table(), f"action_{step}")()
        rows = view.table()
        rows.width = width
        rows.fit(10)
        rule = rows.above()[-1]
        assert width_of(rows.line(0)) == width_of(rule) <= width
        selected = parse_path(format_path(rows.node.path)).values(result)
        assert selected == [rows.node.value] or (selected, rows.node.value) == ([], None)


async def test_a_narrow_footer_keeps_the_way_to_the_tree_while_a_query_is_active(result_ui):
    ui = await result_ui(report(issues(20)), size=(80, 24))
    await ui.press("=")
    assert "r Tree" in ui.text("footer")


async def test_on_a_wide_screen_the_form_makes_room_for_a_wide_table(result_ui):
    ui = await result_ui(report([{f"column_{n:02}": n for n in range(11)}] * 3), size=(200, 50))
    assert all(f"column_{n:02}" in ui.text("response") for n in range(11))


async def test_a_narrow_footer_shows_how_to_send_a_value_on(result_ui):
    ui = await result_ui({"content": [], "structuredContent": {"id": "ISS-1"}}, size=(80, 24))
    assert "| To field" in ui.text("footer")


async def test_empty_columns_push_no_other_out_of_view_and_keep_their_place_in_a_copy(result_ui):
    empty = {"description": "", "assignee_email": None, "linked_labels": [], "custom_fields": {}}
    row = {"title": "Slow query in module 1", **empty, "votes": 0, "done": False, "id": "ISS-1"}
    ui = await result_ui(report([row, row]), size=(80, 24))
    assert re.search(r"title +votes +done +id +descr", ui.text("response"))
    assert (await ui.copied("y", "s")).splitlines()[0] == ",".join(row)
