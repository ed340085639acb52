"""Reads YAML's parser events, to vet a text before any value is built from it."""

from collections.abc import Iterator

import yaml

from coco_tui.errors import CocoError

# Only the C parser takes all of YAML, such as a tab inside a value or before a comment.
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def checked_events(text: str, noun: str, deepest: int) -> Iterator[yaml.Event]:
    """Yield the text's events. Refuse deep nesting, since building its nodes would overflow the C stack."""
    depth = 0
    for event in yaml.parse(text, LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > deepest:
            raise CocoError(f"{noun} is nested more than {deepest} levels deep", "Flatten it.")
        yield event
