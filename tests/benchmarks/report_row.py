"""One line of the benchmark report."""

from typing import NamedTuple


class Row(NamedTuple):
    work: str
    coco: str
    peer: str
    ratio: str
    target: str
    is_met: bool
