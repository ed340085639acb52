"""Converts a client's tool call for the upstream server, and the outcome back for the client."""

from coco_tui.client.calls import CALL_TOOL, Call, Outcome
from coco_tui.client.failures import Step, is_error_reply
from coco_tui.config.server_spec import ServerSettings
from coco_tui.protocol import frames
from coco_tui.serving import revision_compat
from coco_tui.serving.request import RpcError
from coco_tui.serving.revision_compat import tool_error
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.util.text import clip


def upstream_call(tool: str, arguments: Json, params: JsonObject, spec: ServerSettings) -> Call:
    others = revision_compat.without(
        revision_compat.without_hop_meta(params), "name", "arguments", "task", "inputResponses"
    )
    # A client cannot override the user's saved settings.
    if meta := revision_compat.without(as_object(others.pop("_meta", None)), *spec.meta):
        others["_meta"] = meta
    return Call(CALL_TOOL, tool, arguments, other_params=others)


def client_result(outcome: Outcome, prefix: str, revision: str) -> JsonObject:
    reply = outcome.reply
    if reply is None:
        is_unsent = outcome.failure and outcome.failure.step is Step.SETTINGS
        doubt = "The tool did not run." if is_unsent else "The tool may have run, so it was not called again."
        return tool_error(f"The call to {prefix} failed. {doubt}\n{outcome.failure}")
    if is_error_reply(reply):
        error = as_object(reply["error"])
        code, message = error.get("code"), error.get("message")
        # From the gateway, a modern code would tell the client to change its own headers or revision.
        if type(code) is int and isinstance(message, str) and code not in frames.MODERN_CODES:
            raise RpcError(code, message, **revision_compat.without(error, "code", "message"))
        message = as_text(message) or "a malformed error"
        raise RpcError(
            frames.INTERNAL_ERROR, f"{prefix} answered the gateway with: {message}", data=reply["error"]
        )
    if not isinstance(result := reply["result"], dict):
        return tool_error(
            f"{prefix} gave a result that is not an object: {clip(dumps(outcome.result), 2000)}"
        )
    return revision_compat.convert_call_result(result, revision)
