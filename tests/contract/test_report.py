import pytest
from markdown_it import MarkdownIt

from coco_tui.contract.diff import diff
from coco_tui.contract.impact import ImpactAnalyzer, RecordedCall
from coco_tui.contract.lint import lint
from coco_tui.contract.snapshot import Snapshot
from coco_tui.reports.diff import diff_report, diff_summary
from coco_tui.reports.lint import lint_report
from coco_tui.reports.render import render
from tests.contract.support import schema_diff, tools

HOSTILE = [
    "\x1b[2Jz\u202e",
    "\n# z",
    "` <img src=z> ``",
    "@z #1",
    "[z](https://z.example)",
    "z | *z*",
    "&lt;z",
]


def diff_text(found):
    return render(diff_report(found), "text")


def hostile_renderings(text):
    def side(values):
        schema = {"properties": {text: {"enum": values, text: values}}, "$ref": f"#/{text}"}
        return tools(
            {"name": text, "description": text * len(values), "inputSchema": schema}, errors={"prompts": text}
        )

    before, after = side([text, 1]), side([1])
    changes, report = diff(before, after), lint(after, {"stdout-noise": text})
    refusals = ImpactAnalyzer(after).impact([RecordedCall(1, "tools/call", text + "2", {})])
    reports = [diff_report(changes, refusals), diff_report(changes, verbose=True), lint_report(report)]
    return ["\n".join(render(each, name) for each in reports) for name in ("text", "markdown")]


@pytest.mark.parametrize("text", HOSTILE)
def test_server_text_stays_text(text):
    def structure(markdown):
        return [token.type for token in MarkdownIt("commonmark").enable("table").parse(markdown)]

    plain, markdown = hostile_renderings(text)
    # Invisible characters get findings of their own.
    harmless = "z z\u200b" if "\x1b" in text else "z z"
    harmless_plain, harmless_markdown = hostile_renderings(harmless)
    assert (plain + markdown).replace("\n", "").isprintable()
    assert plain.count("\n") == harmless_plain.count("\n")
    assert structure(markdown) == structure(harmless_markdown)
    for token in (child for block in MarkdownIt().parse(markdown) for child in block.children or ()):
        assert token.type in (
            "text",
            "code_inline",
            "strong_open",
            "strong_close",
            "link_open",
            "link_close",
            "em_open",
            "em_close",
        )
        assert token.type != "text" or not set(token.content) & set("@#<|*[&")
        assert token.attrs.get("href", "https://modelcontextprotocol.io").startswith(
            "https://modelcontextprotocol.io"
        )


def test_the_summary_counts_and_never_hides_a_gap():
    assert (
        diff_summary(diff(tools({"name": "a"}), tools({"name": "b"}, {"name": "c"})))
        == "1 breaking, 2 compatible"
    )
    assert diff_summary(diff(tools(), Snapshot(errors={"tools": "x"}))) == "no changes; tools not compared"


def test_text_leads_with_the_verdict_and_shows_the_example():
    before, after = ({"properties": {"n": {"type": "integer", "maximum": top}}} for top in (100, 10))
    assert diff_text(schema_diff(before, after)).splitlines() == [
        "1 breaking",
        "",
        "Breaking",
        "  tools.t.inputSchema.properties.n.maximum: maximum went from 100 to 10  [maximum-changed]",
        "    before: 100",
        "    after: 10",
        '    now refused: {"n":11}',
    ]


def test_a_rewritten_description_is_listed_apart_and_whole():
    before, after = (tools({"name": "t", "description": "a" * 900 + tail}) for tail in ("", "TAIL"))
    text = diff_text(diff(before, after))
    assert "an agent follows" in text
    assert "TAIL" in text
