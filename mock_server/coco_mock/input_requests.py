"""Ask the client for input: by a request in the handshake era, by `input_required` rounds after it."""

import base64
import json
from collections.abc import Awaitable, Callable

import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from pydantic import BaseModel, ConfigDict, TypeAdapter

from coco_mock.state import Context, Json

Ask = Callable[[str, Json], Awaitable[Json]]
"""Takes a key that is unique within the call and a request (method and params); gives the client's result."""

_REQUEST: TypeAdapter[types.InputRequest] = TypeAdapter(types.InputRequest)


class AnyResult(BaseModel):
    model_config = ConfigDict(extra="allow")


class InputRequiredError(Exception):
    """Ends a round. The tool runs again from its start once the client has answered."""

    def __init__(self, result: Json) -> None:
        self.result = result


def missing_capability(required: Json) -> MCPError:
    return MCPError(
        types.MISSING_REQUIRED_CLIENT_CAPABILITY,
        f"The client lacks a required capability: {json.dumps(required)}",
        {"requiredCapabilities": required},
    )


async def send_request(ctx: Context, request: Json) -> Json:
    # A plain JSON reply has no room for a request, which then takes the GET stream.
    related = ctx.request_id if ctx.session.can_send_request else None
    result = await ctx.session.send_request(
        _REQUEST.validate_python(request),
        AnyResult,
        metadata=ServerMessageMetadata(related_request_id=related),
    )
    return result.model_dump()


def ask_by_request(ctx: Context) -> Ask:
    return lambda _key, request: send_request(ctx, request)


def ask_by_rounds(ctx: Context) -> Ask:
    """Earlier answers travel in `requestState`, so a client that does not echo it is asked again."""
    params = ctx.params or {}
    answers: Json = {}
    if "requestState" in params:
        try:
            answers = json.loads(base64.b64decode(params["requestState"])) | params.get("inputResponses", {})
        except (ValueError, TypeError):
            raise MCPError(types.INVALID_PARAMS, "requestState was altered") from None

    async def ask(key: str, request: Json) -> Json:
        if key not in answers:
            state = base64.b64encode(json.dumps(answers).encode()).decode()
            raise InputRequiredError(
                {"resultType": "input_required", "inputRequests": {key: request}, "requestState": state}
            )
        return dict(answers[key])

    return ask
