"""Joins the pages of a listing, so that an entry which moves to another page is no difference."""

from collections.abc import Sequence

from coco_tui.protocol.primitives import listed_by
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object, as_text


def next_cursor(reply: JsonObject | None) -> str:
    return as_text(as_object(as_object(reply).get("result")).get("nextCursor"))


def join_pages(method: str, pages: Sequence[JsonObject]) -> JsonObject:
    """Return the last reply, with the entries of every page. If it is an error, it stands for them all."""
    primitive = listed_by(method)
    member, last = primitive.name if primitive else "", pages[-1]
    if len(pages) == 1 or not isinstance(as_object(last.get("result")).get(member), list):
        return last
    entries = [entry for page in pages for entry in as_list(page["result"].get(member))]
    return {"result": last["result"] | {member: entries}}
