"""Answers what a server asks of its client."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Protocol

from coco_tui.client.request_metadata import PREFIX
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.util.jsonvalue import JsonObject

SAMPLING = "sampling/createMessage"
ELICITATION = "elicitation/create"
ROOTS = "roots/list"
CAPABILITY_FOR = {SAMPLING: "sampling", ELICITATION: "elicitation", ROOTS: "roots"}
USER_REJECTED = -1


class Refusal(CocoError):
    """Becomes the JSON-RPC error that the server gets."""

    def __init__(self, message: str, code: int = USER_REJECTED, hint: str = "") -> None:
        super().__init__(message, hint)
        self.code = code


class Responder(Protocol):
    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        """The result for a sampling or elicitation request, or a Refusal."""


class DecliningResponder:
    """With nobody to ask, sampling is refused and elicitation declined."""

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        if method == ELICITATION:
            return {"action": "decline"}
        raise Refusal(
            "sampling was refused: nobody is here to answer", hint="Supply a reply with --answers FILE."
        )


class AsRecorded(tuple[str, ...]):
    """Capabilities or roots, with the very words in which a recorded client gave them, and its era."""

    words: JsonObject | None = None
    is_modern = False


def advertise(wanted: Collection[str], revision: str) -> JsonObject:
    """The client's capabilities, in the words of one revision."""
    is_modern = revisions.is_modern(revision)
    if isinstance(wanted, AsRecorded) and wanted.words is not None and wanted.is_modern == is_modern:
        return wanted.words
    capabilities: JsonObject = {}
    if "sampling" in wanted:
        capabilities["sampling"] = {}
    if "elicitation" in wanted and revision >= "2025-06-18":
        capabilities["elicitation"] = {"form": {}, "url": {}} if revision >= "2025-11-25" else {}
    if "roots" in wanted:
        capabilities["roots"] = {} if is_modern else {"listChanged": True}
    if "tasks" in wanted and is_modern:
        capabilities["extensions"] = {f"{PREFIX}tasks": {}}
    elif "tasks" in wanted and revision >= "2025-11-25":
        methods = {"sampling": "createMessage", "elicitation": "create"}
        requests: JsonObject = {name: {method: {}} for name, method in methods.items() if name in wanted}
        if requests:
            capabilities["tasks"] = {"list": {}, "cancel": {}, "requests": requests}
    return capabilities


def list_roots(roots: Collection[str]) -> JsonObject:
    """Each root is a URI or a path."""
    if isinstance(roots, AsRecorded) and roots.words is not None:
        return roots.words

    def describe(root: str) -> JsonObject:
        if "://" in root:
            return {"uri": root}
        path = Path(os.path.abspath(os.path.expanduser(root)))
        return {"uri": path.as_uri(), "name": path.name or str(path)}

    return {"roots": [describe(root) for root in roots]}
