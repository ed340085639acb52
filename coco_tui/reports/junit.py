"""Renders a report as JUnit XML, with one test case for each item."""

from collections import Counter
from xml.etree import ElementTree

from coco_tui.reports.model import Item, Report
from coco_tui.reports.text import detail_lines, headline
from coco_tui.util.text import sanitize, sanitize_block


def to_junit(report: Report) -> str:
    """Return the XML. An accepted finding is a skipped test. A report without items has one passed test."""
    items = [item for section in report.sections() if section.has_test_cases for item in section.items]
    items = items or [Item(report.summary)]
    counts = Counter(item.status for item in items)
    totals = {
        "name": sanitize(report.title),
        "tests": str(len(items)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "time": f"{sum(item.seconds for item in items):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(
        root, "testsuite", totals, skipped=str(counts["accepted"] + counts["skipped"])
    )
    # CI systems merge test cases that have the same name.
    names: Counter[str] = Counter()
    for item in items:
        name = sanitize(f"{item.rule}: {item.subject}" if item.rule else item.subject)
        names[name] += 1
        name += f" ({names[name]})" if names[name] > 1 else ""
        case = ElementTree.SubElement(
            suite, "testcase", name=name, classname=totals["name"], time=f"{item.seconds:.3f}"
        )
        text = sanitize_block(item.output or "\n".join([headline(item), *detail_lines(item)]))
        if item.is_failing:
            ElementTree.SubElement(case, item.status, message=text.partition("\n")[0]).text = text
        elif item.status == "accepted":
            ElementTree.SubElement(case, "skipped", message=f"accepted: {sanitize(item.message)}")
        elif item.status == "skipped":
            ElementTree.SubElement(case, "skipped", message=text)
        elif item.rule:
            ElementTree.SubElement(case, "system-out").text = text
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
