"""Hypothesis strategies that damage a sound document, which reaches deeper than random input does."""

import copy

from hypothesis import strategies as st

from coco_tui.util.jsonvalue import dumps, loads

ODD_TEXT = st.sampled_from(
    ["", " ", "\0", "\ud800", "é\n", "${", "${A:-${B}}", "<TOKEN>", "~no/x", "a 'b", "#", "(", "http://["]
)
ODD_NUMBERS = st.sampled_from(loads(f"[0, -0, -1, 0.5, 2.0, 1e400, 1e-400, 1{'0' * 400}]"))


def places(value):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield value, key
        yield from places(member)


def damaged(document):
    """With a few members dropped, renamed, or replaced by odd values or by other parts of it."""
    names = st.sampled_from([key for _, key in places(document) if isinstance(key, str)]) | ODD_TEXT
    parts = st.sampled_from([holder[key] for holder, key in places(document)])
    scalars = st.none() | st.booleans() | ODD_NUMBERS | ODD_TEXT
    values = (
        scalars | parts | st.lists(scalars | parts, max_size=2) | st.dictionaries(names, scalars, max_size=2)
    )
    edit = st.tuples(st.integers(0, 9999), st.sampled_from(["drop", "rename", "set", "set"]), names, values)

    def apply(edits):
        result = copy.deepcopy(document)
        for index, action, name, value in edits:
            if not (found := list(places(result))):
                break
            holder, key = found[index % len(found)]
            if action == "set":
                holder[key] = copy.deepcopy(value)
            elif action == "rename" and isinstance(holder, dict):
                holder[name] = holder.pop(key)
            else:
                del holder[key]
        return result

    return st.lists(edit, min_size=1, max_size=4).map(apply)


def damaged_text(text):
    """With a few stretches replaced by what a parser acts on."""
    marks = st.sampled_from([*"\"'\\,:=[]{}#\n\r\0", "", "//", "/*", "```", "NaN", "\\ud800", "9" * 5000])

    def apply(edits):
        result = text
        for start, length, mark in edits:
            result = result[:start] + mark + result[start + length :]
        return result

    return st.lists(st.tuples(st.integers(0, len(text)), st.integers(0, 3), marks), max_size=3).map(apply)


def damaged_json(document):
    return damaged(document).map(dumps) | damaged_text(dumps(document, indent=1))
