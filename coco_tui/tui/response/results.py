"""Shows a reply or a failure as a tree, with the content first and any other fields after it."""

import re

from coco_tui.client.content import ContentPart, parts_of
from coco_tui.client.failures import Failure, is_error_reply
from coco_tui.client.request_metadata import PREFIX
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.image import ImageBranch
from coco_tui.tui.toolkit.tree.json_branch import embedded_json
from coco_tui.tui.toolkit.tree.markdown import MAX_MARKDOWN_LENGTH, MarkdownBranch, looks_like_markdown
from coco_tui.tui.toolkit.tree.text import ParagraphsBranch, TextBranch
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps
from coco_tui.util.text import as_sentence, format_size

# These say how to treat a result, not what it is. The JSON tab shows them.
_ROUTINE = {"isError": bool, "resultType": str, "ttlMs": int, "cacheScope": str}
_ROUTINE |= dict.fromkeys(("content", "contents", "messages"), list)
_MOST_PARTS = 500
# Hints name the command line's flag for a setting in brackets.
_FLAGS = re.compile(r" \(--[^)]*\)")


def failure_branch(failure: Failure, advice: str = "") -> Branch:
    paragraphs = [
        (as_sentence(failure.headline), "error"),
        (_FLAGS.sub("", failure.hint), "muted"),
        (advice, "accent"),
        (failure.evidence.expandtabs(), "text"),
    ]
    return ParagraphsBranch(paragraphs, Node(str(failure)))


def reply_branch(reply: JsonObject) -> Branch:
    if is_error_reply(reply):
        return payload_branch(reply["error"])
    result = reply.get("result")
    parts = parts_of(result)
    if _parts_repeat(parts, as_object(result).get("structuredContent")):
        parts = []
    if (
        not isinstance(result, dict)
        or len(parts) > _MOST_PARTS
        or not (parts or "structuredContent" in result)
    ):
        return payload_branch(result)
    sections = []
    if "structuredContent" in result:
        structured, path = result["structuredContent"], ("structuredContent",)
        heading: Line = [("structuredContent", "strong")]
        node, texts = Node(structured, path), [part.body for part in parts if part.kind == "text"]
        if len(texts) == 1 and list(as_object(structured).values()) == texts:
            # A wrapped string reads better as the text block that repeats it.
            note = f" only the text below, as {dumps(next(iter(structured)))}"
            sections.append(Section([*heading, (note, "muted")], None, node))
        else:
            sections.append(Section(heading, payload_branch(structured, path), node))
    sections += map(_section, parts)
    if rest := _other_fields(result):
        sections.append(Section([("other fields", "strong")], payload_branch(rest), Node(rest)))
    needs_heading = len(sections) > 1 or any(part.role or part.kind != "text" for part in parts)
    return SectionsBranch(sections) if needs_heading or sections[0].body is None else sections[0].body


def _parts_repeat(parts: list[ContentPart], structured: Json) -> bool:
    """Tell whether the text parts only repeat the structured result, as servers are asked to do.

    The SDKs wrap a list in an object of one member, and repeat either the list or each of its items.
    """
    if not (parts and structured) or any(part.kind != "text" for part in parts):
        return False
    wrapped = next(iter(structured.values())) if len(as_object(structured)) == 1 else None
    if len(parts) == 1 and (whole := embedded_json(parts[0].body)) and whole in (structured, wrapped):
        return True
    return (
        isinstance(wrapped, list)
        and len(wrapped) == len(parts)
        and all(
            item == (embedded_json(part.body) or part.body) for item, part in zip(wrapped, parts, strict=True)
        )
    )


def _other_fields(result: JsonObject) -> JsonObject:
    rest = {
        name: value
        for name, value in result.items()
        if name != "structuredContent" and type(value) is not _ROUTINE.get(name)
    }
    if as_object(rest.get("_meta")).keys() == {f"{PREFIX}serverInfo"}:
        del rest["_meta"]
    return rest


def _section(part: ContentPart) -> Section:
    node = Node(part.body, part.path, part if part.kind == "binary" else None, part.uri)
    body: Branch | None = None
    kind = ""
    if part.kind == "text":
        kind, body = _text_body(part, node)
    elif part.kind == "other":
        body = payload_branch(part.body, part.path)
    elif part.type == "image" or part.mime_type.startswith("image/"):
        body = ImageBranch(part.decode)
    if part.kind == "binary":
        kind = f"{key_for('save_value')} saves it"
    name, _, facts = (part.describe() or "content").partition(" · ")
    return Section([(name, "strong"), (" " + " · ".join(filter(None, (facts, kind))), "muted")], body, node)


def _text_body(part: ContentPart, node: Node) -> tuple[str, Branch]:
    text: Json = part.body
    if not text:
        return "", TextBranch("(empty text)", "faint", node)
    if inner := embedded_json(text):
        return "JSON", payload_branch(inner)
    is_markdown = part.mime_type.startswith("text/markdown") or (
        not part.mime_type and looks_like_markdown(text)
    )
    if is_markdown and len(text) <= MAX_MARKDOWN_LENGTH:
        return "Markdown", MarkdownBranch(text, node)
    return format_size(len(text)) if len(text) > MAX_MARKDOWN_LENGTH else "", TextBranch(text, node=node)
