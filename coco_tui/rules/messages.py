"""Describes the params, results and errors of every method, as each revision defines them.

A method that a revision lacks keeps the shape that it has in the nearest one.
"""

from functools import cache, cached_property

from coco_tui.protocol import frames
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.protocol.revisions import DIALECTS, STATELESS, STREAMABLE, STRUCTURED
from coco_tui.rules.shapes import ANY, Bounded, Either, Formatted, MapOf, Shape, Tagged, Unparsed

Members = dict[str, Shape]

_OBJECT: Members = {}
_ID = Either(int, str)
_ROLE = ("user", "assistant")
_FRACTION = Bounded(float, 1)
_TASK_STATUS = ("working", "input_required", "completed", "failed", "cancelled")
# Decoders forgive line breaks and missing padding.
_BASE64 = Formatted(r"[A-Za-z0-9+/\s]*+(?:=\s*+){0,2}", "base64", bytes)
_MIME_TYPE = Formatted(r"[^/\s]+/\S.*", "a MIME type")
_LIST_CHANGED = {"listChanged?": bool}
_ICON = {"src": str, "mimeType?": str, "sizes?": [str], "theme?": ("light", "dark")}
_DIGEST = Formatted("sha256:[0-9a-f]{64}", "sha256: and 64 lowercase hexadecimal digits")
_SKILL: Members = {
    "uri": str,
    "frontmatter": {"name": str, "description": str},
    "resources": Either([{"uri": str, "digest": _DIGEST, "size": Bounded(int)}], ("dynamic",)),
}
_EVENT_REQUEST: Members = {"name": str, "arguments?": Unparsed(is_object=True)}
_EVENT: Members = {"eventId": str, "name": str, "timestamp": str, "data": Unparsed(is_object=True)}
_SUBSCRIPTION_FILTER = {
    **dict.fromkeys(("toolsListChanged?", "promptsListChanged?", "resourcesListChanged?"), bool),
    "resourceSubscriptions?": [str],
}


class MessageShapes:
    """The shapes of one revision."""

    def __init__(self, revision: str) -> None:
        self._revision = revision
        self._meta = self._since(STRUCTURED, {"_meta?": _OBJECT})
        self._icons = self._since(DIALECTS, {"icons?": [_ICON]})
        self._name = {"name": str, **self._since(STRUCTURED, {"title?": str})}
        self._listed = {**self._name, "description?": str, **self._icons, **self._meta}
        modified = self._since(STRUCTURED, {"lastModified?": str})
        self._annotations = {"annotations?": {"audience?": [_ROLE], "priority?": _FRACTION, **modified}}
        self._as_task = self._only(DIALECTS, {"task?": {"ttl?": int}})
        self._implementation = {
            **self._name,
            "version": str,
            **self._since(DIALECTS, {"description?": str, "websiteUrl?": str, **self._icons}),
        }

    def _since(self, first: str, members: Members) -> Members:
        return members if self._revision >= first else {}

    def _before(self, first_without: str, members: Members) -> Members:
        return members if self._revision < first_without else {}

    def _only(self, revision: str, members: Members) -> Members:
        return members if self._revision == revision else {}

    @cached_property
    def entries(self) -> dict[str, Members]:
        """The shape of an entry, by the name of its list."""
        schema = {
            "type": ("object",),
            **self._since(DIALECTS, {"$schema?": str}),
            **self._before(STATELESS, {"properties?": MapOf(_OBJECT), "required?": [str]}),
        }
        hints = dict.fromkeys(
            ("readOnlyHint?", "destructiveHint?", "idempotentHint?", "openWorldHint?"), bool
        )
        readable = {**self._listed, "mimeType?": str, **self._annotations}
        return {
            "tools": {
                **self._listed,
                "inputSchema": schema,
                **self._since(STREAMABLE, {"annotations?": {"title?": str, **hints}}),
                **self._since(STRUCTURED, {"outputSchema?": schema}),
                **self._since(STATELESS, {"outputSchema?": {"$schema?": str}}),
                **self._only(
                    DIALECTS, {"execution?": {"taskSupport?": ("forbidden", "optional", "required")}}
                ),
            },
            "resources": {"uri": str, **readable, "size?": int},
            "resourceTemplates": {"uriTemplate": str, **readable},
            "prompts": {
                **self._listed,
                "arguments?": [{**self._name, "description?": str, "required?": bool}],
            },
            "skills": _SKILL,
        }

    def _capabilities(self, own: Members, task_requests: Members) -> Members:
        tasks = {"list?": _OBJECT, "cancel?": _OBJECT, "requests?": task_requests}
        return {
            **own,
            "experimental?": MapOf(_OBJECT),
            **self._only(DIALECTS, {"tasks?": tasks}),
            **self._since(STATELESS, {"extensions?": MapOf(_OBJECT)}),
        }

    @property
    def _server_capabilities(self) -> Members:
        own = {
            "tools?": _LIST_CHANGED,
            "prompts?": _LIST_CHANGED,
            "resources?": {**_LIST_CHANGED, "subscribe?": bool},
            "logging?": _OBJECT,
            **self._since(STREAMABLE, {"completions?": _OBJECT}),
        }
        return self._capabilities(own, {"tools?": {"call?": _OBJECT}})

    @property
    def _client_capabilities(self) -> Members:
        modes = self._since(DIALECTS, {"form?": _OBJECT, "url?": _OBJECT})
        own = {
            "roots?": self._before(STATELESS, _LIST_CHANGED),
            "sampling?": self._since(DIALECTS, {"context?": _OBJECT, "tools?": _OBJECT}),
            **self._since(STRUCTURED, {"elicitation?": modes}),
        }
        return self._capabilities(
            own, {"sampling?": {"createMessage?": _OBJECT}, "elicitation?": {"create?": _OBJECT}}
        )

    @property
    def _resource_contents(self) -> Either:
        common = {"uri": str, "mimeType?": str, **self._meta}
        return Either({**common, "text": str}, {**common, "blob": _BASE64})

    def _media(self, mime_type: Shape = str) -> Members:
        common = self._annotations | self._meta
        binary = {"data": _BASE64, "mimeType": mime_type, **common}
        return {
            "text": {"text": str, **common},
            "image": binary,
            **self._since(STREAMABLE, {"audio": binary}),
        }

    def _content(self, mime_type: Shape = str) -> Tagged:
        embedded = {"resource": self._resource_contents, **self._annotations, **self._meta}
        link = self._since(STRUCTURED, {"resource_link": self.entries["resources"]})
        return Tagged("type", {**self._media(mime_type), "resource": embedded, **link})

    @property
    def _tool_result(self) -> Members:
        is_object = STRUCTURED <= self._revision < STATELESS
        return {"content": [self._content()], "isError?": bool, "structuredContent?": Unparsed(is_object)}

    @property
    def _sampling_message(self) -> Members:
        if self._revision < DIALECTS:
            return {"role": _ROLE, "content": Tagged("type", self._media())}
        use = {"id": str, "name": str, "input": _OBJECT, **self._meta}
        result = {"toolUseId": str, **self._tool_result, **self._meta}
        block = Tagged("type", {**self._media(), "tool_use": use, "tool_result": result})
        return {"role": _ROLE, "content": Either(block, [block]), **self._meta}

    @property
    def _sampling(self) -> Members:
        priorities = dict.fromkeys(("costPriority?", "speedPriority?", "intelligencePriority?"), _FRACTION)
        tools = {"tools?": [self.entries["tools"]], "toolChoice?": {"mode?": ("auto", "required", "none")}}
        return {
            "messages": [self._sampling_message],
            "maxTokens": int,
            "systemPrompt?": str,
            "temperature?": float,
            "stopSequences?": [str],
            "includeContext?": ("none", "thisServer", "allServers"),
            "modelPreferences?": {"hints?": [{"name?": str}], **priorities},
            "metadata?": _OBJECT,
            **self._since(DIALECTS, tools),
            **self._as_task,
        }

    @property
    def _form_field(self) -> Either:
        def field(types: tuple[str, ...], default: Shape, members: Members) -> Members:
            defaults = self._since(STRUCTURED if default is bool else DIALECTS, {"default?": default})
            return {"type": types, "title?": str, "description?": str, **defaults, **members}

        titled = [{"const": str, "title": str}]
        text = {"minLength?": int, "maxLength?": int, "format?": ("email", "uri", "date", "date-time")}
        options = [
            field(("string",), str, text),
            field(("number", "integer"), float, {"minimum?": float, "maximum?": float}),
            field(("boolean",), bool, {}),
            field(("string",), str, {"enum": [str], **self._before(DIALECTS, {"enumNames?": [str]})}),
        ]
        if self._revision >= DIALECTS:
            items = Either({"type": ("string",), "enum": [str]}, {"anyOf": titled})
            options.append(field(("string",), str, {"oneOf": titled}))
            options.append(field(("array",), [str], {"items": items, "minItems?": int, "maxItems?": int}))
        return Either(*options)

    @property
    def _url_elicitation(self) -> Members:
        identified = self._before(STATELESS, {"elicitationId": str})
        return {"mode": ("url",), "message": str, "url": str, **identified, **self._as_task}

    def _elicitation(self, common: Members) -> Shape:
        schema = {"type": ("object",), "properties": MapOf(self._form_field), "required?": [str]}
        form = {
            **common,
            "message": str,
            "requestedSchema": schema | self._since(DIALECTS, {"$schema?": str}),
        }
        if self._revision < DIALECTS:
            return form
        return Either({**form, "mode?": ("form",), **self._as_task}, common | self._url_elicitation)

    @property
    def _answers(self) -> dict[str, Members]:
        """What a client answers to the requests of a server."""
        value = Either(str, float, bool, *([[str]] if self._revision >= DIALECTS else []))
        return {
            "sampling/createMessage": {**self._sampling_message, "model": str, "stopReason?": str},
            "elicitation/create": {"action": ("accept", "decline", "cancel"), "content?": MapOf(value)},
            "roots/list": {"roots": [{"uri": str, "name?": str, **self._meta}]},
        }

    @property
    def _input_requests(self) -> MapOf:
        requests = {
            "sampling/createMessage": {"params": self._sampling},
            "elicitation/create": {"params": self._elicitation({})},
            "roots/list": {"params?": self._meta},
        }
        return MapOf(Tagged("method", requests))

    @property
    def _task(self) -> Members:
        common = {"taskId": str, "status": _TASK_STATUS, "statusMessage?": str}
        common |= {"createdAt": str, "lastUpdatedAt": str}
        if self._revision < STATELESS:
            return {**common, "ttl": Either(int, None), "pollInterval?": int}
        return {**common, "ttlMs": Either(float, None), "pollIntervalMs?": float}

    @cached_property
    def any_request(self) -> Members:
        """The params that every request may have. That it lacks its envelope is a rule of its own."""
        envelope = {
            f"{META_PREFIX}clientCapabilities?": self._client_capabilities,
            f"{META_PREFIX}clientInfo?": self._implementation,
            f"{META_PREFIX}logLevel?": frames.LOG_LEVELS,
        }
        meta = {
            "progressToken?": _ID,
            f"{META_PREFIX}protocolVersion?": str,
            **self._since(STATELESS, envelope),
        }
        return {"_meta?": meta}

    @cached_property
    def any_notification(self) -> Members:
        meta = {
            f"{META_PREFIX}protocolVersion?": str,
            **self._since(STATELESS, {f"{META_PREFIX}subscriptionId?": _ID}),
        }
        return {"_meta?": meta}

    @cached_property
    def any_result(self) -> Members:
        meta = self._since(STATELESS, {f"{META_PREFIX}serverInfo?": self._implementation})
        return {"_meta?": meta, **self._since(STATELESS, {"resultType": str})}

    @cached_property
    def params(self) -> dict[str, Shape]:
        """The shape of a request's or a notification's params, by method."""
        responses = MapOf(Either(*self._answers.values()))
        retry = self._since(STATELESS, {"inputResponses?": responses, "requestState?": str})
        pages = ("tools", "prompts", "resources", "resources/templates", "skills", "tasks")
        requests: dict[str, Members] = {
            "initialize": {
                "protocolVersion": str,
                "capabilities": self._client_capabilities,
                "clientInfo": self._implementation,
            },
            **{f"{name}/list": {"cursor?": str} for name in pages},
            "tools/call": {"name": str, "arguments?": Unparsed(is_object=True), **self._as_task, **retry},
            "prompts/get": {"name": str, "arguments?": MapOf(str), **retry},
            "resources/read": {"uri": str, **retry},
            "resources/directory/read": {"uri": str, "cursor?": str},
            "skills/get": {"uri": str},
            **dict.fromkeys(("events/poll", "events/stream"), _EVENT_REQUEST),
            "events/subscribe": _EVENT_REQUEST | {"delivery": {"url": str, "secret": str}},
            "events/unsubscribe": _EVENT_REQUEST | {"delivery": {"url": str}},
            **{f"resources/{verb}": {"uri": str} for verb in ("subscribe", "unsubscribe")},
            **{f"tasks/{verb}": {"taskId": str} for verb in ("get", "result", "cancel")},
            "tasks/update": {"taskId": str, "inputResponses": responses},
            "logging/setLevel": {"level": frames.LOG_LEVELS},
            "completion/complete": {
                "ref": Tagged("type", {"ref/prompt": self._name, "ref/resource": {"uri": str}}),
                "argument": {"name": str, "value": str},
                **self._since(STRUCTURED, {"context?": {"arguments?": MapOf(str)}}),
            },
            "subscriptions/listen": {"notifications": _SUBSCRIPTION_FILTER},
            "sampling/createMessage": self._sampling,
        }
        progress = {"progressToken": _ID, "progress": float, "total?": float}
        notifications: dict[str, Members] = {
            "cancelled": {"requestId?" if self._revision == DIALECTS else "requestId": _ID, "reason?": str},
            "progress": progress | self._since(STREAMABLE, {"message?": str}),
            "message": {"level": frames.LOG_LEVELS, "data": ANY, "logger?": str},
            "resources/updated": {"uri": str},
            "elicitation/complete": {"elicitationId": str},
            "subscriptions/acknowledged": {"notifications": _SUBSCRIPTION_FILTER},
            "events/event": _EVENT,
            **{f"events/{name}": {"error": self.error(None)} for name in ("error", "terminated")},
            "tasks/status": self._task,
            "tasks": self._task,
        }
        return {
            **{method: self.any_request | members for method, members in requests.items()},
            **{f"notifications/{name}": self.any_notification | each for name, each in notifications.items()},
            "elicitation/create": self._elicitation(self.any_request),
        }

    @cached_property
    def results(self) -> dict[str, Shape]:
        """The shape of a final result, by the method of its request."""
        cached = self._since(STATELESS, {"ttlMs": Bounded(int), "cacheScope": ("public", "private")})
        offer = {"capabilities": self._server_capabilities, "instructions?": str}

        def page(name: str) -> Members:
            return {name: [self.entries[name]], "nextCursor?": str, **cached}

        completion = {"values": Bounded([str], 100), "total?": int, "hasMore?": bool}
        outcome = {"inputRequests?": self._input_requests, "result?": _OBJECT, "error?": self.error(None)}
        results = {
            "initialize": {"protocolVersion": str, "serverInfo": self._implementation, **offer},
            "server/discover": {"supportedVersions": [str], **offer, **cached},
            **{f"{name}/list": page(name) for name in ("tools", "prompts", "resources")},
            "resources/templates/list": page("resourceTemplates"),
            "tools/call": self._tool_result,
            "prompts/get": {
                "messages": [{"role": _ROLE, "content": self._content(_MIME_TYPE)}],
                "description?": str,
            },
            "resources/read": {"contents": [self._resource_contents], **cached},
            "resources/directory/read": {"resources": [self.entries["resources"]], "nextCursor?": str},
            "events/list": {"events": [_OBJECT], "nextCursor?": str},
            "events/poll": {"events": [_EVENT], "truncated?": bool, "hasMore?": bool, "nextPollMs?": float},
            "events/subscribe": {"id": str, "refreshBefore": ANY, "truncated?": bool},
            "skills/get": {"skill": _SKILL, **cached},
            "completion/complete": {"completion": completion},
            "subscriptions/listen": {
                "_meta": {**self.any_result["_meta?"], f"{META_PREFIX}subscriptionId": _ID}
            },
            "tasks/get": self._task | self._since(STATELESS, outcome),
            "tasks/cancel": self._before(STATELESS, self._task),
            "tasks/list": {"tasks": [self._task], "nextCursor?": str},
            **self._answers,
        }
        return {method: self._result(members) for method, members in results.items()}

    def _result(self, members: Members) -> Members:
        return {key: each for key, each in self.any_result.items() if key[:-1] not in members} | members

    @cached_property
    def interim_results(self) -> dict[str, Shape]:
        """The shapes of a result that asks for input, and of one that announces a task."""
        return {
            "input_required": self._result({"inputRequests?": self._input_requests, "requestState?": str}),
            "task": self._result(self._task if self._revision >= STATELESS else {"task": self._task}),
        }

    def error(self, code: object) -> Members:
        """Return the shape of an error with this code."""
        shape: Members = {"code": int, "message": str}
        if self._revision == DIALECTS and code == frames.URL_ELICITATION_REQUIRED:
            shape["data"] = {"elicitations": [self.any_request | self._url_elicitation]}
        elif self._revision >= STATELESS and code == frames.MISSING_CAPABILITY:
            shape["data"] = {"requiredCapabilities": self._client_capabilities}
        elif self._revision >= STATELESS and code == frames.UNSUPPORTED_VERSION:
            shape["data"] = {"requested": str, "supported": [str]}
        return shape

    def of_params(self, method: str, is_request: bool) -> Shape:
        is_misused = is_request == method.startswith("notifications/")
        common = self.any_request if is_request else self.any_notification
        return common if is_misused else self.params.get(method, common)

    def of_result(self, method: str) -> Shape:
        return self.results.get(method, self.any_result)


@cache
def shapes_of(revision: str) -> MessageShapes:
    """Return the shapes of a known revision."""
    return MessageShapes(revision)
