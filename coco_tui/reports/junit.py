"""A JUnit report, as CI systems read it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from coco_tui.util.text import sanitize_block


class Case(NamedTuple):
    name: str
    seconds: float
    fault: Literal["", "failure", "error"] = ""
    # Its first line is the fault's message.
    details: str = ""


def junit_xml(suite: str, cases: Sequence[Case]) -> str:
    totals = {
        "name": _legal(suite),
        "tests": str(len(cases)),
        "failures": str(sum(case.fault == "failure" for case in cases)),
        "errors": str(sum(case.fault == "error" for case in cases)),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    parent = ElementTree.SubElement(root, "testsuite", totals)
    for case in cases:
        element = ElementTree.SubElement(
            parent, "testcase", name=_legal(case.name), classname=totals["name"], time=f"{case.seconds:.3f}"
        )
        if case.fault:
            details = _legal(case.details)
            ElementTree.SubElement(element, case.fault, message=details.partition("\n")[0]).text = details
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _legal(text: str) -> str:
    """XML has no spelling at all for most controls, lone surrogates and these two."""
    return sanitize_block(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
