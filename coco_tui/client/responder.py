"""Answers a server's sampling, elicitation and roots requests, and declares the client's capabilities."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Protocol, runtime_checkable

from coco_tui.contract import apps
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.util.jsonvalue import JsonObject

SAMPLING = "sampling/createMessage"
ELICITATION = "elicitation/create"
ROOTS = "roots/list"
CAPABILITY_FOR = {SAMPLING: "sampling", ELICITATION: "elicitation", ROOTS: "roots"}
USER_REJECTED = -1


class Refusal(CocoError):
    """Refuses a server's request. It becomes the JSON-RPC error that the server receives."""

    def __init__(self, message: str, code: int = USER_REJECTED, hint: str = "") -> None:
        super().__init__(message, hint)
        self.code = code


class Responder(Protocol):
    """Answers sampling and elicitation requests, from the user or from a script."""

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        """Return the result for a sampling or elicitation request, or raise a Refusal."""


@runtime_checkable
class RootsChooser(Protocol):
    """A responder that has a say in the roots, which are otherwise those of the settings."""

    async def choose_roots(self, server: str, params: JsonObject, roots: Collection[str]) -> Collection[str]:
        """Return the roots to give in place of `roots`, or raise a Refusal."""


class DecliningResponder:
    """Refuses sampling and declines elicitation, for use when there is no user to ask."""

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        if method == ELICITATION:
            return {"action": "decline"}
        raise Refusal(
            "sampling was refused: nobody is here to answer", hint="Supply a reply with --answers FILE."
        )


class RecordedNames(tuple[str, ...]):
    """Capability names or root URIs, with the exact JSON (`words`) that a recorded client sent."""

    words: JsonObject | None = None
    is_modern = False


def client_capabilities(wanted: Collection[str], revision: str) -> JsonObject:
    """Return the `capabilities` object that declares the wanted features in this revision."""
    is_modern = revisions.is_modern(revision)
    if isinstance(wanted, RecordedNames) and wanted.words is not None and wanted.is_modern == is_modern:
        return wanted.words
    capabilities: JsonObject = {}
    if "sampling" in wanted:
        capabilities["sampling"] = {}
    if "elicitation" in wanted and revision >= "2025-06-18":
        capabilities["elicitation"] = {"form": {}, "url": {}} if revision >= "2025-11-25" else {}
    if "roots" in wanted:
        capabilities["roots"] = {} if is_modern else {"listChanged": True}
    if "tasks" in wanted and is_modern:
        capabilities["extensions"] = {f"{META_PREFIX}tasks": {}}
    elif "tasks" in wanted and revision >= "2025-11-25":
        methods = {"sampling": "createMessage", "elicitation": "create"}
        requests: JsonObject = {name: {method: {}} for name, method in methods.items() if name in wanted}
        if requests:
            capabilities["tasks"] = {"list": {}, "cancel": {}, "requests": requests}
    if "apps" in wanted:
        capabilities.setdefault("extensions", {})[apps.EXTENSION] = {"mimeTypes": [apps.MIME_TYPE]}
    return capabilities


def list_roots(roots: Collection[str]) -> JsonObject:
    """Return the result of `roots/list`. Each root is given as a URI or a path."""
    if isinstance(roots, RecordedNames) and roots.words is not None:
        return roots.words

    def describe(root: str) -> JsonObject:
        if "://" in root:
            return {"uri": root}
        path = Path(os.path.abspath(os.path.expanduser(root)))
        return {"uri": path.as_uri(), "name": path.name or str(path)}

    return {"roots": [describe(root) for root in roots]}
