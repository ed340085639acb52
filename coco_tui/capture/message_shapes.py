"""The members that the specification requires of each method's params and result, and their types.

Other members are allowed, so one set of shapes serves every revision.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType, field

from coco_tui.util.jsonvalue import dumps
from coco_tui.wire.records import value_of

Decode = Callable[[bytes | Raw], Any]
_Object = dict[str, Raw]
_Role = Literal["user", "assistant"]
_Level = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]


def _shape(name: str, base: type = Struct, tag: str | None = None, /, **members: Any) -> Any:
    """Define a struct type. A trailing `_` marks an optional member, which is UNSET when absent."""
    fields = [(key[:-1], kind, UNSET) if key.endswith("_") else (key, kind) for key, kind in members.items()]
    return msgspec.defstruct(name, fields, bases=(base,), tag=tag, kw_only=True, gc=False)


class _RequestMeta(Struct, gc=False, frozen=True):
    revision: str = field(default="", name="io.modelcontextprotocol/protocolVersion")
    capabilities: Raw = field(default=Raw(), name="io.modelcontextprotocol/clientCapabilities")


class _Params(Struct, gc=False, kw_only=True):
    meta: _RequestMeta = field(default=_RequestMeta(), name="_meta")


class _Result(Struct, gc=False, kw_only=True):
    result_type: str = field(default="", name="resultType")


class _Contents(Struct, gc=False):
    uri: str
    text: str | UnsetType = UNSET
    blob: str | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.text is UNSET and self.blob is UNSET:
            raise ValueError("Object has neither `text` nor `blob`")


def _params(**members: Any) -> Any:
    return _shape("Params", _Params, **members)


def _result(**members: Any) -> Any:
    return _shape("Result", _Result, **members)


def _list_of(**members: Any) -> Any:
    return list[_shape("Item", **members)]  # type: ignore[misc]


_Content: Any = (
    _shape("Text", Struct, "text", text=str)
    | _shape("Image", Struct, "image", data=str, mimeType=str)
    | _shape("Audio", Struct, "audio", data=str, mimeType=str)
    | _shape("Link", Struct, "resource_link", uri=str, name=str)
    | _shape("Embedded", Struct, "resource", resource=_Contents)
)
_Info = _shape("Info", name=str, version=str)
_Page, _Uri, _TaskId = _params(cursor_=str), _params(uri=str), _params(taskId=str)
_InputSchema = _shape("InputSchema", type=Literal["object"], properties_=_Object, required_=list[str])

_PARAMS = {
    "initialize": _params(protocolVersion=str, capabilities=_Object, clientInfo=_Info),
    "tools/call": _params(name=str, arguments_=Raw, task_=_Object),
    "prompts/get": _params(name=str, arguments_=dict[str, str]),
    **dict.fromkeys(("tools/list", "prompts/list", "resources/list", "resources/templates/list"), _Page),
    **dict.fromkeys(("resources/read", "resources/subscribe", "resources/unsubscribe"), _Uri),
    **dict.fromkeys(("tasks/get", "tasks/result", "tasks/cancel", "tasks/update"), _TaskId),
    "logging/setLevel": _params(level=_Level),
    "completion/complete": _params(
        ref=_shape("Ref", type=Literal["ref/prompt", "ref/resource"]),
        argument=_shape("Argument", name=str, value=str),
    ),
    "subscriptions/listen": _params(notifications=_Object),
    "sampling/createMessage": _params(messages=_list_of(role=_Role, content=Raw), maxTokens=int),
    "elicitation/create": _params(message=str, requestedSchema_=_Object, url_=str),
    "notifications/cancelled": _params(requestId_=int | str, reason_=str),
    "notifications/progress": _params(progressToken=int | str, progress=float, total_=float, message_=str),
    "notifications/message": _params(level=_Level, data=Raw, logger_=str),
    "notifications/resources/updated": _Uri,
}
_RESULTS = {
    "initialize": _result(protocolVersion=str, capabilities=_Object, serverInfo=_Info, instructions_=str),
    "server/discover": _result(supportedVersions=list[str], capabilities=_Object),
    "tools/list": _result(
        tools=_list_of(name=str, inputSchema=_InputSchema, description_=str, outputSchema_=_Object),
        nextCursor_=str,
    ),
    "tools/call": _result(content=list[_Content], isError_=bool, structuredContent_=Raw),
    "prompts/list": _result(
        prompts=_list_of(name=str, arguments_=_list_of(name=str, required_=bool)), nextCursor_=str
    ),
    "prompts/get": _result(messages=_list_of(role=_Role, content=_Content)),
    "resources/list": _result(resources=_list_of(uri=str, name=str), nextCursor_=str),
    "resources/templates/list": _result(
        resourceTemplates=_list_of(uriTemplate=str, name=str), nextCursor_=str
    ),
    "resources/read": _result(contents=list[_Contents]),
    "completion/complete": _result(
        completion=_shape("Completion", values=Annotated[list[str], msgspec.Meta(max_length=100)])
    ),
    "sampling/createMessage": _result(role=_Role, content=Raw, model=str),
    "elicitation/create": _result(action=Literal["accept", "decline", "cancel"], content_=_Object),
    "roots/list": _result(roots=_list_of(uri=str)),
}


def _decoder(shape: Any) -> Decode:
    return msgspec.json.Decoder(shape).decode


PARAMS = {method: _decoder(shape) for method, shape in _PARAMS.items()}
RESULTS = {method: _decoder(shape) for method, shape in _RESULTS.items()}
any_params, any_result = _decoder(_Params), _decoder(_Result)
NO_PARAMS = _Params()
error = _decoder(_shape("Error", code=int, message=str))


def try_decode(decode: Decode, text: bytes | Raw, root: str) -> tuple[Any, str]:
    """Return the decoded value and "", or None and the reason, in which `root` names the value."""
    try:
        try:
            return decode(text), ""
        except msgspec.ValidationError:
            raise
        except (ValueError, RecursionError):
            # msgspec refuses a lone surrogate, which is legal JSON.
            return decode(dumps(value_of(text)).replace("\\ud", "\\ue").encode()), ""
    except (ValueError, RecursionError) as problem:
        reason, _, path = str(problem).partition(" - at `$")
        return None, f"{root}{path.rstrip('`')}: {reason[:1].lower()}{reason[1:]}"
