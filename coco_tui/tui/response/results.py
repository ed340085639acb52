"""Shows a reply or a failure as a tree, with the content first and any other fields after it."""

import re

from coco_tui.client.content import ContentPart, parts_of
from coco_tui.client.failures import Failure, is_error_reply
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.image import ImageBranch
from coco_tui.tui.toolkit.tree.markdown import MAX_MARKDOWN_LENGTH, MarkdownBranch, looks_like_markdown
from coco_tui.tui.toolkit.tree.text import ParagraphsBranch, TextBranch
from coco_tui.util.json_paths import TEXT_JSON, ParsedTexts
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_object, loads
from coco_tui.util.text import as_sentence, format_size

# These say how to treat a result, not what it is. The JSON tab shows them.
_ROUTINE = {"isError": bool, "resultType": str, "ttlMs": int, "cacheScope": str}
_ROUTINE |= dict.fromkeys(("content", "contents", "messages"), list)
# FastMCP says so of every result that is not an object.
_WRAPPED = ("fastmcp", {"wrap_result": True})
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


def reply_branch(reply: JsonObject, texts: ParsedTexts) -> Branch:
    if is_error_reply(reply):
        return payload_branch(reply["error"], ("error",))
    result = reply.get("result")
    parts = distinct_parts(result)
    if (
        not isinstance(result, dict)
        or len(parts) > _MOST_PARTS
        or not (parts or "structuredContent" in result)
    ):
        return payload_branch(result)
    sections = [_section(part, texts) for part in parts]
    if "structuredContent" in result:
        sections.insert(0, _structured_section(result, texts))
    if rest := _other_fields(result):
        sections.append(Section([("other fields", "strong")], payload_branch(rest), Node(rest)))
    needs_heading = len(sections) > 1 or any(part.role or part.kind != "text" for part in parts)
    return SectionsBranch(sections) if needs_heading or sections[0].body is None else sections[0].body


def distinct_parts(result: Json) -> list[ContentPart]:
    """Return the result's parts, less the text that only repeats its structured content.

    The SDKs wrap a list or a single value in an object of one member, and repeat the value or each item.
    """
    parts, structured = parts_of(result), as_object(result).get("structuredContent")
    if structured is None:
        return parts
    wrapped = next(iter(structured.values())) if len(as_object(structured)) == 1 else structured
    texts = [part for part in parts if part.kind == "text" and not part.uri]
    if isinstance(wrapped, list) and len(wrapped) == len(texts) and all(map(_spells, texts, wrapped)):
        return [part for part in parts if part.kind != "text" or part.uri]
    repeat = next((part for part in texts[:_MOST_PARTS] if _spells(part, structured, wrapped)), None)
    return [part for part in parts if part is not repeat]


def _spells(part: ContentPart, *values: Json) -> bool:
    if part.body in values:
        return True
    try:
        parsed = loads(part.body)
    except JsonError:
        return False
    return any(parsed == value and isinstance(parsed, bool) is isinstance(value, bool) for value in values)


def _structured_section(result: JsonObject, texts: ParsedTexts) -> Section:
    value, path = result["structuredContent"], ("structuredContent",)
    body = payload_branch(value, path)
    for name, member in value.items() if len(as_object(value)) == 1 else ():
        # A wrapped string reads better as the text block that repeats it.
        for part in parts_of(result):
            if part.kind == "text" and part.body == member:
                body = _text_body(part, Node(member, (*path, name)), texts)[1]
                break
    return Section([("structuredContent", "strong")], body, Node(value, path))


def _other_fields(result: JsonObject) -> JsonObject:
    rest = {
        name: value
        for name, value in result.items()
        if name != "structuredContent" and type(value) is not _ROUTINE.get(name)
    }
    meta = as_object(rest.get("_meta"))
    if meta and all(
        name == f"{META_PREFIX}serverInfo" or (name, value) == _WRAPPED for name, value in meta.items()
    ):
        del rest["_meta"]
    return rest


def _section(part: ContentPart, texts: ParsedTexts) -> Section:
    node = Node(part.body, part.path, part if part.kind == "binary" else None, part.uri)
    body: Branch | None = None
    kind = ""
    if part.kind == "text":
        kind, body = _text_body(part, node, texts)
    elif part.kind == "other":
        body = payload_branch(part.body, part.path)
    elif part.type == "image" or part.mime_type.startswith("image/"):
        body = ImageBranch(part.decode)
    if part.kind == "binary":
        kind = f"{key_for('save_value')} saves it"
    name, _, facts = (part.describe() or "content").partition(" · ")
    return Section([(name, "strong"), (" " + " · ".join(filter(None, (facts, kind))), "muted")], body, node)


def _text_body(part: ContentPart, node: Node, texts: ParsedTexts) -> tuple[str, Branch]:
    text: Json = part.body
    if not text:
        return "", TextBranch("(empty text)", "faint", node)
    if isinstance(inner := texts.get(text), dict | list) and inner:
        return "JSON", payload_branch(inner, (*part.path[:-1], TEXT_JSON))
    is_markdown = part.mime_type.startswith("text/markdown") or (
        not part.mime_type and looks_like_markdown(text)
    )
    if is_markdown and len(text) <= MAX_MARKDOWN_LENGTH:
        return "Markdown", MarkdownBranch(text, node)
    return format_size(len(text)) if len(text) > MAX_MARKDOWN_LENGTH else "", TextBranch(text, node=node)
