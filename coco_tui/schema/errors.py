"""The errors that validation reports: about a value, or about the schema itself."""

from typing import NamedTuple

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import JsonPath


class UnusableSchema(CocoError):
    """The schema cannot be applied, so nothing is known about the value."""


class InvalidSchema(UnusableSchema):
    """The schema breaks the metaschema of its dialect."""


class Violation(NamedTuple):
    """One place where a value breaks its schema."""

    path: JsonPath
    message: str
