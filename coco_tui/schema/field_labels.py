"""Writes the labels of a form field: its type hint, its description and the names of its options."""

from collections import Counter

from coco_tui.schema.flattening import REF_NAME, title_of
from coco_tui.schema.shapes import Kind, Shape
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, as_text, loads
from coco_tui.util.text import clip

_NAME_LENGTH = 40


def hint(shape: Shape) -> str:
    words = _detailed(shape)
    if shape.nullable and shape.kind is not Kind.JSON and shape.type_name != "null":
        words += " or null"
    return f"{words} · deprecated" if shape.keywords.get("deprecated") is True else words


def is_reworded_name(title: str, name: str) -> bool:
    """Return whether a title only reformats the name, as a generated "Repo Path" does for repo_path."""
    return _letters(title) == _letters(name)


def description(shape: Shape, label: str) -> str:
    title = title_of(shape.keywords)
    if is_reworded_name(title, label):
        title = ""
    return ": ".join(filter(None, dict.fromkeys((title, as_text(shape.keywords.get("description")).strip()))))


def options(shape: Shape) -> list[str]:
    if shape.kind is Kind.UNION:
        return _numbered(_branch_names(shape.branches))
    names = {json_text: title or _unquoted(json_text) for json_text, title in shape.choices.items()}
    uses = Counter(names.values())
    return [name if uses[name] == 1 else json_text for json_text, name in names.items()]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def _unquoted(json_text: str) -> str:
    text = loads(json_text) if json_text.startswith('"') else ""
    return text if text and text == text.strip() else json_text


def _noun(shape: Shape) -> str:
    if shape.kind is Kind.UNION:
        return " or ".join(dict.fromkeys(map(_noun, shape.branches)))
    if shape.kind is Kind.CHOICE:
        return shape.type_name or ("constant" if len(shape.choices) == 1 else "choice")
    return shape.type_name or "JSON"


def _detailed(shape: Shape) -> str:
    noun, keywords = _noun(shape), shape.keywords
    if shape.kind is Kind.NUMBER:
        return f"{noun} {_number_range(shape)}".rstrip()
    if shape.kind is Kind.TEXT:
        pattern = as_text(keywords.get("pattern"))
        form = as_text(keywords.get("format")) or (pattern and f"/{pattern}/")
        return " · ".join(filter(None, (noun, clip(form, 24), _count_range(shape, "Length", "chars"))))
    if shape.kind is Kind.ARRAY:
        if shape.positions:
            noun = clip(
                f"[{', '.join(_noun(shape.item(i)) for i in range(len(shape.positions)))}]", _NAME_LENGTH
            )
        elif shape.item(0).kind is not Kind.JSON:
            noun = f"array of {_noun(shape.item(0))}"
        return " · ".join(filter(None, (noun, _count_range(shape, "Items", "items"))))
    if shape.kind is Kind.OBJECT and shape.types_its_entries and not shape.properties:
        return f"map of {_noun(shape.entry(''))}"
    return noun


def _bound(value: Json) -> str:
    # Generators write the limits of a double's integers where the author set none.
    return (
        brief(value, 20)
        if type(value) is not bool and isinstance(value, int | float) and abs(value) < 2**53 - 1
        else ""
    )


def _range(low: str, high: str) -> str:
    if low and high:
        return low if low == high else f"{low}–{high}"
    return f"≥ {low}" if low else high and f"≤ {high}"


def _number_range(shape: Shape) -> str:
    low, high, above, below = (
        _bound(shape.keywords.get(key))
        for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    )
    if not above and not below:
        return _range(low, high)
    sides = (f"> {above}" if above else _range(low, ""), f"< {below}" if below else _range("", high))
    return ", ".join(filter(None, sides))


def _count_range(shape: Shape, suffix: str, unit: str) -> str:
    low, high = (_bound(shape.keywords.get(side + suffix) or None) for side in ("min", "max"))
    if low == "1" and not high:
        return "not empty"
    return f"{_range(low, high)} {unit}" if low or high else ""


def _branch_names(branches: list[Shape]) -> list[str]:
    """Name each branch by the first of its possible names that no other branch could have."""
    objects = [branch for branch in branches if branch.kind is Kind.OBJECT]
    keys = Counter(key for branch in objects for key in branch.properties)
    required = Counter(key for branch in objects for key in branch.required)
    candidates = []
    for branch in branches:
        names = [title_of(branch.keywords)]
        if branch.kind is Kind.OBJECT:
            names += [_unquoted(tag) for tag in (p.constant for p in branch.properties.values()) if tag]
            distinguishing = [
                key
                for key in branch.properties
                if key in branch.required and required[key] < max(len(objects), 2)
            ]
            names.append(", ".join(distinguishing))
            names.append(as_text(branch.keywords.get(REF_NAME)))
            names.append(", ".join(key for key in branch.properties if keys[key] < len(objects)))
        elif branch.kind is Kind.CHOICE and not branch.type_name:
            names.append(" | ".join(options(branch)))
        candidates.append(
            list(dict.fromkeys(clip(name, _NAME_LENGTH) for name in (*names, _detailed(branch)) if name))
        )
    uses = Counter(name for names in candidates for name in names)
    return [next((name for name in names if uses[name] == 1), names[0]) for names in candidates]


def _numbered(names: list[str]) -> list[str]:
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({index + 1})" for index, name in enumerate(names)]
