"""Makes up results from a contract, for the calls that have no recorded reply."""

import html

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call
from coco_tui.client.tool_validation import argument_violations, describe
from coco_tui.contract import apps
from coco_tui.contract.masks import fits, template_as_masks
from coco_tui.contract.values import ABSENT
from coco_tui.mock.matching import nearest_name
from coco_tui.protocol import frames, revisions
from coco_tui.schema.errors import UnusableSchema
from coco_tui.serving.request import RpcError
from coco_tui.serving.revision_compat import text_result, tool_error
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps
from coco_tui.util.text import clip

Entries = dict[str, JsonObject]


class ResultGenerator:
    """Checks calls against a snapshot's entries, given by list and then by name or URI, and answers them."""

    def __init__(self, lists: dict[str, Entries]) -> None:
        self._lists = lists
        self._outputs: dict[str, Json] = {}

    def result(self, call: Call, revision: str) -> JsonObject:
        name = call.name or ""
        if call.method == READ_RESOURCE:
            return placeholder_result(call, as_text(self._resource(name).get("mimeType")))
        arguments = {} if call.arguments is None else call.arguments
        if call.method == CALL_TOOL:
            return self._call_tool(self._entry("tools", "tool", name), arguments, revision)
        declared = map(as_object, as_list(self._entry("prompts", "prompt", name).get("arguments")))
        required = [as_text(each.get("name")) for each in declared if each.get("required") is True]
        if missing := [each for each in required if each not in arguments]:
            raise RpcError(frames.INVALID_PARAMS, f"The prompt {name} needs {', '.join(missing)}.")
        return placeholder_result(call)

    def _entry(self, list_name: str, noun: str, name: str, code: int = frames.INVALID_PARAMS) -> JsonObject:
        entries = self._lists.get(list_name, {})
        if name in entries:
            return entries[name]
        nearest = nearest_name(name, list(entries))
        advice = f" The nearest is {nearest}." if nearest else ""
        raise RpcError(code, f"Unknown {noun}: {clip(name, 200)}.{advice}")

    def _resource(self, uri: str) -> JsonObject:
        if uri not in self._lists.get("resources", {}):
            # An App's resource need not be listed.
            if uri and uri in map(apps.resource_uri, self._lists.get("tools", {}).values()):
                return {"mimeType": apps.MIME_TYPE}
            for template, entry in self._lists.get("resourceTemplates", {}).items():
                if fits(template_as_masks(template), uri):
                    return entry
        return self._entry("resources", "resource", uri, frames.RESOURCE_NOT_FOUND)

    def _call_tool(self, tool: JsonObject, arguments: JsonObject, revision: str) -> JsonObject:
        name = tool["name"]
        if problem := invalid_arguments(tool, arguments):
            # Later, bad arguments are a tool's error, so that a model can correct them.
            if revision < revisions.DIALECTS:
                raise RpcError(frames.INVALID_PARAMS, problem)
            return tool_error(problem)
        if not isinstance(schema := tool.get("outputSchema"), dict):
            return placeholder_result(Call(CALL_TOOL, name))
        if name not in self._outputs:
            from coco_tui.contract.sample_values import sample_value

            self._outputs[name] = sample_value(schema)
        if (value := self._outputs[name]) is ABSENT:
            return tool_error(f"The mock found no value that fits the output schema of {name}.")
        return text_result(dumps(value), structuredContent=value)


def invalid_arguments(entry: JsonObject, arguments: Json) -> str:
    """Say how the arguments break the input schema of a tool or an event type, or return ""."""
    try:
        found = list(map(describe, argument_violations(entry, arguments)))
    except UnusableSchema:
        return ""
    return "\n".join([f"Invalid arguments for {entry['name']}:", *found]) if found else ""


def placeholder_result(call: Call, mime_type: str = "") -> JsonObject:
    """Return a successful result of the call's kind, which says that it is a mock's."""
    text = f"A mock result of {call.name}."
    if call.method == GET_PROMPT:
        return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
    if call.method != READ_RESOURCE:
        return text_result(text)
    kind = mime_type.partition(";")[0].strip() or "text/plain"
    if kind == "text/html":
        text = f"<!DOCTYPE html>\n<title>Mock</title>\n<p>{html.escape(text)}</p>\n"
    is_text = kind.startswith("text/") or kind.endswith(("json", "xml", "yaml"))
    body = {"text": "{}" if kind.endswith("json") else text} if is_text else {"blob": ""}
    return {"contents": [{"uri": call.name, "mimeType": mime_type or kind, **body}]}
