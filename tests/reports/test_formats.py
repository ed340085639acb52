from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from coco_tui.reports.model import Item, Report, Section
from coco_tui.reports.render import render
from coco_tui.secrets.masking import Masker


def report_of(*items):
    return Report(dict, None, "Title", "summary", lambda: [Section("Calls", items)])


@pytest.mark.parametrize("output", ["```\n# z\n<img src=z>", "\r\r# z", "\n\n- z\n````", "\x1b[2J\u2028@z"])
def test_output_of_several_lines_stays_in_its_code_block(output):
    def structure(text):
        markdown = render(report_of(Item("a", output=text), Item("b")), "markdown")
        assert markdown.replace("\n", "").isprintable()
        return [token.type for token in MarkdownIt().parse(markdown)]

    assert structure(output) == structure("plain")


@pytest.mark.parametrize("name", ["text", "markdown", "junit"])
def test_a_secret_is_masked_although_the_format_would_escape_it(name):
    secret, masker = "Zq8&xT3<vB9mK2wL7pR4sN6d", Masker()
    masker.add([secret])
    item = Item(secret, secret, "failure", details=[("after", secret)], output=secret)
    text = render(report_of(item), name, masker)
    assert ("vB9mK2" in text, "[REDACTED]" in text) == (False, True)


def test_junit_has_a_case_when_nothing_was_found_and_no_two_of_one_name():
    def names(*items):
        return [
            each.get("name")
            for each in ElementTree.fromstring(render(report_of(*items), "junit")).iter("testcase")
        ]

    assert names() == ["summary"]
    assert names(Item("a"), Item("a")) == ["a", "a (2)"]
