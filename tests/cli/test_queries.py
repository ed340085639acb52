"""`--query` and `--format table|csv`, as real processes against the mock server."""

import csv
import json

from tests.capture.commands import expect

STATIONS = "$.structuredContent.stations"


def test_a_query_prints_one_value_or_a_list_of_them(weather):
    def printed(path, *words):
        return expect(0, "call", weather, "stations", "-a", "n=3", "--query", path, *words).stdout

    stations = json.loads(printed(STATIONS))
    ids = [station["id"] for station in stations]
    assert json.loads(printed(f"$.content[0].json.stations[?@.id != {json.dumps(ids[0])}].id")) == ids[1:]
    assert printed(f"{STATIONS}[*].id", "--text").splitlines() == list(map(str, ids))
    assert json.loads(printed("$..absent")) == []


def test_a_table_is_found_without_a_query(weather):
    table = expect(0, "call", weather, "stations", "-a", "n=3", "--format", "table").stdout.splitlines()
    written = expect(0, "call", weather, "stations", "-a", "n=3", "--format", "csv").stdout
    header, *rows = csv.reader(written.splitlines())
    assert table[0].split() == header
    assert len(table) - 1 == len(rows) == 3
    assert table[2].split()[0] == rows[1][0]


def test_an_empty_list_prints_no_rows(weather):
    done = expect(0, "call", weather, "stations", "-a", "n=0", "--format", "csv")
    assert done.stdout == ""
    assert "no rows" in done.stderr


def test_a_missing_value_is_a_finding(weather):
    done = expect(1, "call", weather, "stations", "--query", "$.absent")
    assert done.stdout == ""
    assert "nothing at $.absent" in done.stderr


def test_a_bad_path_is_refused_before_the_server_starts():
    done = expect(2, "call", "stdio:absent-server", "x", "--query", "$.a[?@.b = 1]")
    assert "expected == at column 10" in done.stderr


def test_an_error_can_be_queried_but_is_no_table(weather):
    assert expect(2, "call", weather, "rpc_error", "--query", "$.error.code").stdout == "-32603\n"
    assert expect(2, "call", weather, "rpc_error", "--format", "csv").stdout == ""


def test_a_resource_takes_a_query_and_prose_is_no_table(weather):
    done = expect(0, "read", weather, "weather://about", "--query", "$.contents[0].uri", "--text")
    assert done.stdout == "weather://about\n"
    assert "holds no table" in expect(2, "read", weather, "weather://about", "--format", "table").stderr
