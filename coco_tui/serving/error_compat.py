"""Translates handshake-era errors that the specification does not allow a modern client to receive."""

import asyncio
from collections.abc import Awaitable, Callable

from coco_tui.client.responder import Refusal
from coco_tui.protocol import frames
from coco_tui.serving import revision_compat
from coco_tui.serving.request import RpcError
from coco_tui.util import limits
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object, as_text


async def call_with_modern_errors(
    call: Callable[[], Awaitable[JsonObject]], elicit: Callable[[JsonObject], Awaitable[JsonObject]]
) -> JsonObject:
    """Make a call for a modern client, translating its errors.

    A server that first wants the user to visit some pages has not run the tool. The client is asked about the
    pages, and the call is made again once it has accepted them all.
    """
    for _ in range(limits.INPUT_ROUNDS):
        try:
            return await call()
        except RpcError as refused:
            error, status = refused.error, refused.status
        if not (pages := _url_elicitations(error)):
            raise _modern_error(error, status)
        if not all(await asyncio.gather(*(_is_accepted(elicit(page)) for page in pages))):
            break
    lines = [f"{page['message']} {page['url']}".strip() for page in pages]
    head = f"The tool did not run: {error['message']}\nThe user must first open:"
    return revision_compat.tool_error("\n".join([head, *lines]))


async def _is_accepted(answer: Awaitable[JsonObject]) -> bool:
    try:
        return (await answer).get("action") == "accept"
    except Refusal:
        return False


def _url_elicitations(error: JsonObject) -> list[JsonObject]:
    if error["code"] != frames.URL_ELICITATION_REQUIRED:
        return []
    return [
        revision_compat.without(page, "elicitationId")
        | {"mode": "url", "message": as_text(page.get("message"))}
        for page in as_list(as_object(error.get("data")).get("elicitations"))
        if as_text(as_object(page).get("url"))
    ]


def _modern_error(error: JsonObject, status: int) -> RpcError:
    code, message = error["code"], error["message"]
    # The specification defines no code in its own range that a tool's error could use.
    if code in frames.RESERVED_CODES:
        return RpcError(frames.INTERNAL_ERROR, message, data=error)
    code = frames.INVALID_PARAMS if code == frames.RESOURCE_NOT_FOUND else code
    return RpcError(code, message, status, **revision_compat.without(error, "code", "message"))
