"""Checks what a server asks of a client: sampling, elicitation and roots, as requests or inside a result."""

import re
from collections.abc import Iterator

from coco_tui.contract.masks import MASK
from coco_tui.protocol.revisions import DIALECTS
from coco_tui.rules.findings import Fault
from coco_tui.rules.methods import METHODS
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text

_MAY_ASK_FOR_INPUT = ("tools/call", "prompts/get", "resources/read")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+")


def input_required_faults(
    method: str, result: JsonObject, capabilities: JsonObject | None, revision: str
) -> Iterator[Fault]:
    """Check an `input_required` result. `capabilities` are the client's, or None if they are not known."""
    if method not in _MAY_ASK_FOR_INPUT:
        yield Fault("input-required-invalid", f"{method} may not be answered with input_required")
    elif "inputRequests" not in result and "requestState" not in result:
        fact = f"{method}: input_required has neither inputRequests nor requestState"
        yield Fault("input-required-invalid", fact)
    for request in map(as_object, as_object(result.get("inputRequests")).values()):
        asked = as_text(request.get("method"))
        side, _, needed = METHODS[asked].needs.partition(".") if asked in METHODS else ("", "", "")
        if side == "client" and capabilities is not None and capabilities.get(needed) is None:
            yield _undeclared(asked, needed)
        yield from request_faults(asked, as_object(request.get("params")), capabilities, revision)


def request_faults(
    method: str, params: JsonObject, capabilities: JsonObject | None, revision: str
) -> Iterator[Fault]:
    """Check the params of a request that the client has the basic capability for."""
    if revision < DIALECTS:
        return
    if method == "elicitation/create":
        mode, modes = params.get("mode", "form"), as_object(capabilities).get("elicitation")
        # A client that names no mode takes forms.
        is_declared = not isinstance(modes, dict) or as_text(mode) in modes
        if not is_declared and (mode == "url" or (mode == "form" and "url" in as_object(modes))):
            yield _undeclared(f"{method} in {mode} mode", f"elicitation.{mode}")
        url = params.get("url")
        if mode == "url" and isinstance(url, str) and not _URL.fullmatch(url) and MASK not in url:
            yield Fault("params-invalid/url", f"{method}: params.url is {brief(url)}, not a URL")
    elif method == "sampling/createMessage":
        sampling = as_object(capabilities).get("sampling")
        if isinstance(sampling, dict) and "tools" not in sampling and params.keys() & {"tools", "toolChoice"}:
            yield _undeclared(f"{method} with tools", "sampling.tools")
        yield from _balance_faults(as_list(params.get("messages")))


def _undeclared(use: str, capability: str) -> Fault:
    return Fault("capability-undeclared", f"{use} needs `{capability}`, which the client did not declare")


def _balance_faults(messages: list[Json]) -> Iterator[Fault]:
    """Check that each use of a tool is followed by a message that holds its result, and only results."""
    awaited: set[str] = set()
    for index, message in enumerate([*messages, None]):
        content = as_object(message).get("content")
        blocks = [as_object(each) for each in (content if isinstance(content, list) else [content])]
        results = [as_text(each.get("toolUseId")) for each in blocks if each.get("type") == "tool_result"]
        if results and len(results) < len(blocks):
            yield Fault(
                "sampling-tools-unbalanced", f"messages[{index}] mixes tool results with other content"
            )
        if missing := awaited.difference(results):
            fact = (
                f"the tool use {brief(min(missing))} of messages[{index - 1}] is not followed by its result"
            )
            yield Fault("sampling-tools-unbalanced", fact)
        awaited = {as_text(each.get("id")) for each in blocks if each.get("type") == "tool_use"}
