"""The report model. A command builds a `Report`, and `render` writes it in the format that was asked for.

Every string in a report is plain, untrusted text. Each renderer escapes it for its own format.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from coco_tui.util.jsonvalue import Json

# "failure" is a finding that fails the command, and "error" is something that could not be checked.
ItemStatus: TypeAlias = Literal["passed", "accepted", "failure", "error", "skipped"]


class Item(NamedTuple):
    """One finding, change or call. It is a list item in Markdown and a test case in JUnit."""

    # What it is about, such as a path in a contract or the name of a call.
    subject: str
    message: str = ""
    status: ItemStatus = "passed"
    rule: str = ""
    # The section of the specification behind the rule, and its address.
    citation: str = ""
    url: str = ""
    # Pairs of a label and a one-line value.
    details: Sequence[tuple[str, str]] = ()
    # Text of several lines, such as a server's stderr.
    output: str = ""
    # How many identical findings it stands for.
    times: int = 1
    seconds: float = 0

    @property
    def is_failing(self) -> bool:
        return self.status in ("failure", "error")


class Section(NamedTuple):
    """Items under a title. The title and the note are Coco's own words, never a server's."""

    title: str
    items: Sequence[Item]
    note: str = ""
    # False for a section that only informs, which JUnit leaves out.
    has_test_cases: bool = True


class Report(NamedTuple):
    """A command's result. The parts are functions, so that only the chosen format's are computed."""

    data: Callable[[], Json]
    # The text form of a table or a log. Without it, the text is laid out from the sections.
    lines: Callable[[], Iterable[str]] | None = None
    title: str = ""
    summary: str = ""
    sections: Callable[[], Iterable[Section]] = tuple
    # Whether Markdown may exceed the size of a pull-request comment.
    is_verbose: bool = False
    # Whether a finding fails the gate that the report was built with.
    has_failure: bool = False
    # Shell commands in the report that have variables for their secrets. Masking them again would break them.
    commands: tuple[str, ...] = ()
