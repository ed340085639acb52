"""The probes that work over every transport. None of them calls a tool that the server lists."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from coco_tui.client.failures import Failure
from coco_tui.client.timeouts import Timeouts
from coco_tui.live_check.target import Answer, Target
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import INVALID_PARAMS, META_PREFIX, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND
from coco_tui.rules.findings import Fault
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, dumps

# The name of a tool, a prompt, a task or a cursor that no server has.
UNKNOWN = "coco-check-does-not-exist"
UNKNOWN_REVISION = "2099-01-01"
_IDS: tuple[Json, ...] = ("check-é", "700001", 0, 2**53 - 1)
_PARALLEL_REQUESTS = 12
_LARGEST_RESOURCE = 2**20


class Probe(NamedTuple):
    """One thing to try. Its name completes the words "after …"."""

    name: str
    run: Callable[[Target], Awaitable[None]]
    applies: Callable[[Target], object] = lambda _: True
    # Whether it leaves the connection closed or replaced.
    ends_session: bool = False


def _expect_error(
    target: Target, what: str, answer: Answer, codes: Collection[int], rule: str, wrong_code_rule: str = ""
) -> None:
    if answer.is_missing:
        target.fault("request-unanswered", what, answer, "an error")
    elif not any(answer.code == code for code in codes):
        expected = f"the error {' or '.join(map(str, codes))}"
        target.fault(
            wrong_code_rule if wrong_code_rule and answer.is_refusal else rule, what, answer, expected
        )


def _expect_served(target: Target, method: str, answer: Answer, capability: str) -> None:
    if answer.is_missing:
        target.fault("request-unanswered", method, answer, "a result")
    elif answer.code == METHOD_NOT_FOUND:
        fact = f"the server declares `{capability}`, but does not know {method}"
        target.report(Fault("capability-unserved/method", fact), answer.lines)


async def _ping(target: Target) -> None:
    answer = await target.ask("ping")
    if not answer.is_success:
        target.fault("ping-failed", "ping", answer, "an empty result")
    target.cheap_method = next(iter(target.list_methods), "") if answer.is_missing else "ping"


async def _ids(target: Target) -> None:
    usual = await target.ask(target.cheap_method)
    for request_id in _IDS:
        answer = await target.send(target.compose(target.cheap_method) | {"id": request_id})
        if answer.is_missing or answer.is_success != usual.is_success:
            what = f"a request with the id {dumps(request_id)}"
            target.fault("id-mishandled", what, answer, "the usual reply under that id")


async def _unknown_method(target: Target) -> None:
    answer = await target.ask("coco-check/unknown")
    if answer.code != METHOD_NOT_FOUND:
        # Only on modern HTTP is the code itself a MUST.
        is_lesser = answer.is_refusal and bool(answer.reply) and not target.session.mirrors_headers
        rule = "unknown-method/code" if is_lesser else "unknown-method"
        target.fault(rule, "an unknown method", answer, f"the error {METHOD_NOT_FOUND}")


async def _unknown_notification(target: Target) -> None:
    # The shared rules find a reply to it.
    target.session.notify("notifications/coco-check/unknown")
    await target.session.channel.transport.flush()


async def _unknown_tool(target: Target) -> None:
    answer = await target.ask("tools/call", {"name": UNKNOWN, "arguments": {}})
    if answer.result.get("isError") is True:
        fact = f"an unknown tool got a result with isError, not the error {INVALID_PARAMS}"
        target.report(Fault("unknown-tool/code", fact), answer.lines)
    else:
        _expect_error(
            target, "an unknown tool", answer, [INVALID_PARAMS], "unknown-tool", "unknown-tool/code"
        )


async def _unknown_prompt(target: Target) -> None:
    answer = await target.ask("prompts/get", {"name": UNKNOWN})
    _expect_error(target, "an unknown prompt", answer, [INVALID_PARAMS], "unknown-prompt")


async def _unknown_resource(target: Target) -> None:
    answer = await target.ask("resources/read", {"uri": f"coco-check://{UNKNOWN}"})
    # A template such as {uri} or {scheme}://{path} may really serve it.
    if answer.result.get("contents") and any(
        each["uriTemplate"].startswith("{") for each in target.entries("resourceTemplates")
    ):
        return
    code = INVALID_PARAMS if target.is_modern else RESOURCE_NOT_FOUND
    _expect_error(target, "an unknown resource", answer, [code], "unknown-resource")


async def _unknown_cursor(target: Target) -> None:
    for method in target.list_methods:
        answer = await target.ask(method, {"cursor": UNKNOWN})
        _expect_error(target, "an unknown cursor", answer, [INVALID_PARAMS], "unknown-cursor")
        if answer.code != INVALID_PARAMS:
            return


async def _unknown_task(target: Target) -> None:
    if target.offers("tasks", "list"):
        _expect_served(target, "tasks/list", await target.ask("tasks/list"), "tasks.list")
    can_cancel = target.is_modern or target.offers("tasks", "cancel")
    for method in ("tasks/get", "tasks/cancel") if can_cancel else ("tasks/get",):
        answer = await target.ask(method, {"taskId": UNKNOWN})
        _expect_error(target, f"{method} of an unknown task", answer, [INVALID_PARAMS], "unknown-task")


def _has_tasks(target: Target) -> bool:
    if target.is_modern:
        return (
            target.offers("extensions", f"{META_PREFIX}tasks") and "tasks" in target.session.spec.capabilities
        )
    return target.revision >= revisions.DIALECTS and target.offers("tasks")


def _small_resource(target: Target) -> str:
    for entry in target.entries("resources"):
        size = entry.get("size")
        if not isinstance(size, int | float) or size <= _LARGEST_RESOURCE:
            return str(entry["uri"])
    return ""


async def _use_entry(target: Target, method: str, params: JsonObject, kind: str, key: str) -> None:
    """Use a listed entry, so that the shared rules see its result."""
    answer = await target.ask(method, params)
    if answer.is_refusal:
        target.report(
            Fault("entry-unusable", f"it is listed, but {method} got {answer}", (kind, key)), answer.lines
        )
    elif answer.is_missing:
        target.fault("request-unanswered", f"{method} of {key}", answer, "a result")


async def _read_resource(target: Target) -> None:
    uri = _small_resource(target)
    await _use_entry(target, "resources/read", {"uri": uri}, "resources", uri)


def _prompts(target: Target, *, needing_arguments: bool) -> list[str]:
    return [
        prompt["name"]
        for prompt in target.entries("prompts")
        if any(as_object(each).get("required") for each in as_list(prompt.get("arguments")))
        == needing_arguments
    ]


async def _get_prompts(target: Target) -> None:
    for name in _prompts(target, needing_arguments=False)[:1]:
        await _use_entry(target, "prompts/get", {"name": name, "arguments": {}}, "prompts", name)
    for name in _prompts(target, needing_arguments=True)[:1]:
        answer = await target.ask("prompts/get", {"name": name, "arguments": {}})
        what = f"the prompt {name} without its required arguments"
        _expect_error(target, what, answer, [INVALID_PARAMS], "prompt-arguments-unchecked")


async def _complete(target: Target) -> None:
    arguments = (
        (prompt["name"], argument["name"])
        for prompt in target.entries("prompts")
        for argument in as_list(prompt.get("arguments"))
        if isinstance(as_object(argument).get("name"), str)
    )
    prompt, argument = next(arguments, (UNKNOWN, UNKNOWN))
    params = {"ref": {"type": "ref/prompt", "name": prompt}, "argument": {"name": argument, "value": ""}}
    answer = await target.ask("completion/complete", params)
    _expect_served(target, "completion/complete", answer, "completions")


async def _log_levels(target: Target) -> None:
    if not target.is_modern:
        answer = await target.ask("logging/setLevel", {"level": target.session.spec.log_level or "info"})
        _expect_served(target, "logging/setLevel", answer, "logging")
        if not answer.is_success:
            return
    with target.log.set_aside():
        if target.is_modern:
            answer = await target.ask(plain_method(target), {"_meta": {f"{META_PREFIX}logLevel": UNKNOWN}})
        else:
            answer = await target.ask("logging/setLevel", {"level": UNKNOWN})
    _expect_error(target, "an unknown log level", answer, [INVALID_PARAMS], "unknown-log-level")


async def _subscribe(target: Target) -> None:
    for method in ("resources/subscribe", "resources/unsubscribe"):
        answer = await target.ask(method, {"uri": target.entries("resources")[0]["uri"]})
        _expect_served(target, method, answer, "resources.subscribe")


def _changing_lists(target: Target) -> list[str]:
    return [name for name in ("tools", "resources", "prompts") if target.offers(name, "listChanged")]


async def _listen(target: Target) -> None:
    wanted = {f"{name}ListChanged": True for name in _changing_lists(target)}
    target.acknowledged.clear()
    listening = asyncio.ensure_future(target.ask("subscriptions/listen", {"notifications": wanted}))
    acknowledged = asyncio.ensure_future(target.acknowledged.wait())
    try:
        await asyncio.wait([listening, acknowledged], return_when=asyncio.FIRST_COMPLETED)
    finally:
        listening.cancel()
        acknowledged.cancel()
        await asyncio.gather(listening, acknowledged, return_exceptions=True)
    if target.acknowledged.is_set():
        return
    answer = listening.result()
    if answer.is_refusal:
        _expect_served(target, "subscriptions/listen", answer, "listChanged")
    else:
        target.fault("subscription-unacknowledged", "subscriptions/listen", answer, "an acknowledgement")


async def _cancel(target: Target) -> None:
    """Cancel a request in flight, a finished one and an unknown one. The server has only to survive."""
    session, request = target.session, target.compose(plain_method(target))
    running = asyncio.ensure_future(target.send(request))
    await asyncio.sleep(0)
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    if not session.channel.cancels_by_closing:
        finished = target.compose(target.cheap_method)
        await target.send(finished)
        for request_id in (finished["id"], UNKNOWN):
            session.notify("notifications/cancelled", {"requestId": request_id})
        await session.channel.transport.flush()


async def _parallel(target: Target) -> None:
    methods = [target.cheap_method, *target.list_methods]
    usual = {method: (await target.ask(method)).is_success for method in methods}
    sent, first = [methods[index % len(methods)] for index in range(_PARALLEL_REQUESTS)], len(target.log)
    # A server may take them one at a time.
    seconds, target.seconds = target.seconds, 2 * target.seconds
    try:
        answers = await asyncio.gather(*map(target.ask, sent), return_exceptions=True)
    finally:
        target.seconds = seconds
    for method, answer in zip(sent, answers, strict=True):
        if isinstance(answer, BaseException):
            raise answer
        if usual[method] and not answer.is_success:
            what = f"one of {len(sent)} requests in parallel"
            target.fault("parallel-failed", what, answer._replace(lines=target.log.since(first)), "a result")
            return


async def _batch(target: Target) -> None:
    requests, first = [target.compose(target.cheap_method) for _ in range(2)], len(target.log)
    timeouts = Timeouts(target.seconds, target.seconds)
    try:
        replies = await target.session.channel.send_verbatim(
            dumps(requests).encode(), requests, timeouts, {}, True
        )
        if all(reply.message.get("id") is not None for reply in replies):
            return
        answer = Answer(replies[0].message, target.log.since(first))
    except Failure as failure:
        answer = Answer.of_failure(failure, target.log.since(first)).judged()
    target.fault("batch-refused", "a batch of two requests", answer, "two replies")


def plain_method(target: Target) -> str:
    """Return a method that needs no params, and that goes the way of ordinary requests."""
    return next(iter(target.list_methods), target.cheap_method)


async def _offer_unknown_revision(target: Target) -> None:
    params = target.session.handshake_result.request["params"] | {"protocolVersion": UNKNOWN_REVISION}
    async with target.bare_channel() as channel:
        with target.log.set_aside():
            answer = await target.send(frames.request(1, "initialize", params), channel)
    if not answer.is_success or answer.result.get("protocolVersion") == UNKNOWN_REVISION:
        what = f"initialize with the unknown revision {UNKNOWN_REVISION}"
        got = "that same revision" if answer.is_success else answer
        # The specification demands a result, but its own example is an error.
        rule = "version-mishandled/refused" if answer.is_refusal else "version-mishandled"
        target.report(Fault(rule, f"{what} got {got}, not a revision that the server speaks"), answer.lines)


async def _compare_connections(target: Target) -> None:
    def names() -> dict[str, list[str]]:
        lists = target.connection.lists
        return {kind: [item.key for item in lists[kind].items] for kind in kinds if not lists[kind].failure}

    kinds = ("tools", "prompts")
    before = names()
    await target.connect()
    first = len(target.log)
    await target.connection.load_lists(kinds)
    for kind, after in names().items():
        if after != before.get(kind, after):
            how = "in another order" if sorted(after) == sorted(before[kind]) else "with other entries"
            fact = f"a second connection got the {kind} {how}"
            target.report(Fault("list-unstable", fact, (kind,)), target.log.since(first))


def _is_legacy(target: Target) -> bool:
    return not target.is_modern


def _has_cheap_method(target: Target) -> str:
    return target.cheap_method


PROBES = (
    Probe("a ping", _ping, _is_legacy),
    Probe("string and number ids", _ids, _has_cheap_method),
    Probe("an unknown method", _unknown_method),
    Probe("an unknown notification", _unknown_notification),
    Probe("an unknown tool", _unknown_tool, lambda t: t.offers("tools") and not t.session.tool(UNKNOWN)),
    Probe("an unknown prompt", _unknown_prompt, lambda t: t.offers("prompts")),
    Probe("an unknown resource", _unknown_resource, lambda t: t.offers("resources")),
    Probe("an unknown cursor", _unknown_cursor, lambda t: t.list_methods),
    Probe("an unknown task", _unknown_task, _has_tasks),
    Probe("reading a resource", _read_resource, _small_resource),
    Probe("getting prompts", _get_prompts, lambda t: t.entries("prompts")),
    Probe("a completion", _complete, lambda t: t.offers("completions")),
    Probe("log levels", _log_levels, lambda t: t.offers("logging")),
    Probe(
        "a subscription",
        _subscribe,
        lambda t: _is_legacy(t) and t.offers("resources", "subscribe") and t.entries("resources"),
    ),
    Probe("listening for changes", _listen, lambda t: t.is_modern and _changing_lists(t)),
    Probe("cancellations", _cancel, _has_cheap_method),
    Probe("requests in parallel", _parallel, _has_cheap_method),
    Probe("a batch", _batch, lambda t: t.revision == revisions.STREAMABLE and t.cheap_method),
    Probe("a second connection", _compare_connections, lambda t: t.is_modern, ends_session=True),
    Probe("an unsupported version", _offer_unknown_revision, _is_legacy, ends_session=True),
)
