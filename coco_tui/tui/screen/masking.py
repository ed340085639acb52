"""Masks secrets in a line of spans, and defines the masker that reveals them."""

import re

from coco_tui.secrets.json_text import merged
from coco_tui.secrets.masking import Masker
from coco_tui.tui.toolkit.lines import Line

# It knows no credential, and so masks nothing.
REVEALING = Masker()
_LONGEST_SPAN = 2000
_TREE_ROW = re.compile(r'^(\W*[\w.-]+) (?=")')


def masked_across_spans(line: Line, masker: Masker) -> Line:
    """Mask secrets that cross spans, since a name, its value and the caret are often separate spans."""
    texts = [span[0][:_LONGEST_SPAN] for span in line]
    joined = "".join(texts)
    # A tree puts no colon between a name and its value, and a query compares them.
    spelled = _TREE_ROW.sub(r"\1=", joined, count=1).replace("==", " =").replace("!=", " =")
    if not (edits := merged([*masker.edits(joined), *(masker.edits(spelled) if spelled != joined else ())])):
        return line
    masked: Line = []
    offset = 0
    for span, whole in zip(line, texts, strict=True):
        text = whole
        for start, end, mask in reversed(edits):
            if start < offset + len(whole) and end > offset:
                text = (
                    text[: max(start - offset, 0)] + (mask if start >= offset else "") + text[end - offset :]
                )
        masked.append((text, *span[1:]))  # type: ignore[arg-type]
        offset += len(whole)
    return masked
