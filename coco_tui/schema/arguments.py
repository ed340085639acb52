"""Builds argument schemas for prompts and resource templates, and expands URI templates."""

import re
from typing import NamedTuple
from urllib.parse import quote

from coco_tui.errors import CocoError
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps
from coco_tui.util.lazy_pattern import lazy_pattern

_EXPRESSION = lazy_pattern(r"\{([+#./;?&]?)([^{}]*)\}")
# RFC 6570 has no "-" in names, but servers use it and libraries accept it.
_VARIABLE = lazy_pattern(r"\s*((?:\w|%[0-9A-Fa-f]{2})[\w%.-]*)(\*|:[1-9][0-9]{0,3})?\s*")
_TEMPLATE_HINT = "A resource template follows RFC 6570, such as file:///{+path}{?version}."
# One character of a value that may already be percent-encoded.
_ENCODED_CHARACTER = r"(?is)%[c-f][0-9a-f](?:%[89ab][0-9a-f])+|%[0-9a-f]{2}|."


class _Operator(NamedTuple):
    """A column of the table in RFC 6570, appendix A."""

    first: str
    separator: str
    is_named: bool = False
    if_empty: str = ""
    keeps_reserved: bool = False

    def encode(self, text: str) -> str:
        if not self.keeps_reserved:
            return quote(text, safe="")
        return re.sub("%(?![0-9A-Fa-f]{2})", "%25", quote(text, safe=":/?#[]@!$&'()*+,;=%"))

    def pair(self, name: str, encoded: str) -> str:
        return name + self.if_empty if self.is_named and not encoded else f"{name}={encoded}"


_OPERATORS = {
    "": _Operator("", ","),
    "+": _Operator("", ",", keeps_reserved=True),
    "#": _Operator("#", ",", keeps_reserved=True),
    ".": _Operator(".", "."),
    "/": _Operator("/", "/"),
    ";": _Operator(";", ";", is_named=True),
    "?": _Operator("?", "&", is_named=True, if_empty="="),
    "&": _Operator("&", "&", is_named=True, if_empty="="),
}


class _Variable(NamedTuple):
    name: str
    in_query: bool
    modifier: str


def prompt_schema(prompt_definition: Json) -> JsonObject:
    properties: JsonObject = {}
    required = []
    for argument in map(as_object, as_list(as_object(prompt_definition).get("arguments"))):
        name = argument.get("name")
        if not isinstance(name, str) or name in properties:
            continue
        notes = {key: argument[key] for key in ("title", "description") if as_text(argument.get(key))}
        properties[name] = {"type": "string", **notes}
        if argument.get("required") is True:
            required.append(name)
    return {"type": "object", "properties": properties, "required": required}


def prompt_arguments(values: JsonObject) -> dict[str, str]:
    return {name: _as_string(value) for name, value in values.items()}


def template_schema(uri_template: str) -> JsonObject:
    """Build a schema of the template's variables.

    A malformed one is left out; `expand_template` refuses it.
    """
    variables = [variable for variable in _variables(uri_template) if variable]
    exploded = {variable.name for variable in variables if variable.modifier == "*"}
    properties = {
        name: {"type": "array", "items": {"type": "string"}} if name in exploded else {"type": "string"}
        for name, _, _ in variables
    }
    required = dict.fromkeys(variable.name for variable in variables if not variable.in_query)
    return {"type": "object", "properties": properties, "required": list(required)}


def expand_template(uri_template: str, values: JsonObject) -> str:
    variables = _variables(uri_template)
    if None in variables or re.search("[{}]", _EXPRESSION.sub("", uri_template)):
        raise CocoError(f"The template {brief(uri_template, 100)} is malformed.", _TEMPLATE_HINT)
    prepared = {
        variable.name: _template_value(variable, values[variable.name])
        for variable in variables
        if variable and values.get(variable.name) not in (None, [], {})
    }
    try:
        # The text between expressions stays as the server wrote it, since that is what the server matches.
        return _EXPRESSION.sub(lambda expression: _expand_expression(expression, prepared), uri_template)
    except UnicodeError:
        raise CocoError("A value holds half of a surrogate pair.", "A URI can only carry UTF-8.") from None


def _expand_expression(expression: re.Match[str], values: JsonObject) -> str:
    operator = _OPERATORS[expression[1]]
    parts = [
        _expand_variable(operator, variable, values[variable.name])
        for variable in _variables(expression[0])
        if variable and values.get(variable.name) is not None
    ]
    return operator.first + operator.separator.join(parts) if parts else ""


def _expand_variable(operator: _Operator, variable: _Variable, value: Json) -> str:
    encode, is_exploded = operator.encode, variable.modifier == "*"
    if isinstance(value, dict):
        if is_exploded:
            return operator.separator.join(
                operator.pair(encode(key), encode(item)) for key, item in value.items()
            )
        value = [text for pair in value.items() for text in pair]
    elif isinstance(value, str):
        if variable.modifier.startswith(":"):
            characters = re.findall(_ENCODED_CHARACTER, value) if operator.keeps_reserved else value
            value = "".join(characters[: int(variable.modifier[1:])])
        value = [value]
    items = [encode(item) for item in value]
    if not is_exploded:
        items = [",".join(items)]
    return operator.separator.join(
        operator.pair(variable.name, item) if operator.is_named else item for item in items
    )


def _variables(uri_template: str) -> list[_Variable | None]:
    """List each use of a variable, with None for one that is malformed."""
    return [
        _Variable(match[1], operator in ("?", "&"), match[2] or "") if match else None
        for operator, specs in _EXPRESSION.findall(uri_template)
        for match in map(_VARIABLE.fullmatch, specs.split(","))
    ]


def _template_value(variable: _Variable, value: Json) -> Json:
    if not isinstance(value, dict | list):
        return _as_string(value)
    if variable.modifier.startswith(":"):
        raise CocoError(f"The template takes a prefix of {variable.name}.", "Give it a string.")
    if any(isinstance(member, dict | list) for member in (as_list(value) or as_object(value).values())):
        raise CocoError(f"The value of {variable.name} is nested.", "Give it a string or a list of strings.")
    if isinstance(value, list):
        return [_as_string(item) for item in value if item is not None] or None
    return {key: _as_string(item) for key, item in value.items() if item is not None} or None


def _as_string(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value)
