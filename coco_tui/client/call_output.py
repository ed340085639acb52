"""Collects what a server says during a call, beside its reply: stderr, logs, progress and stdout noise."""

from collections import deque
from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeAlias

from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import JsonObject, as_text, dumps
from coco_tui.util.text import clip

if TYPE_CHECKING:
    from coco_tui.client.channel import Channel
    from coco_tui.client.transports.base import Transport

STDERR, LOG, PROGRESS, STDOUT, ANSWERS = "stderr", "log", "progress", "stdout", "answers"
# The text of each kind that there was any of. One that lost its beginning starts with a line of `…`.
CallOutput: TypeAlias = Mapping[str, str]

# Each kind has a limit of its own, so that a flood of one pushes out no other.
STDERR_BYTES = 2**15
_MOST_ENTRIES = 100
_MOST_CHARACTERS = 2**14
# A server may log an error just after it has replied.
_STDERR_GRACE = 0.02


class OutputCollector:
    """Keeps the newest entries of each kind for one running call."""

    def __init__(self, masker: Masker, transport: "Transport | None") -> None:
        self._masker = masker
        self._transport = transport
        self._stderr_start = transport.stderr_size if transport else 0
        self._entries: dict[str, deque[str]] = {}

    def stderr_delay(self, has_succeeded: bool) -> float | None:
        """Return how long to wait after the reply for stderr, which is a pipe of its own, if at all."""
        if self._transport is None or self._transport.kind != "stdio":
            return None
        if not has_succeeded:
            return _STDERR_GRACE
        # A reply that was read along with an earlier message is one turn of the loop ahead of stderr.
        return 0 if self._entries else None

    def add(self, kind: str, text: str) -> None:
        if len(text) > _MOST_CHARACTERS:
            # Once it is cut, no mask would find half of a secret.
            text = clip(self._masker.strict.text(text[: 2 * _MOST_CHARACTERS]), _MOST_CHARACTERS)
        if kind not in self._entries:
            # One more than is kept shows that some were lost.
            self._entries[kind] = deque(maxlen=_MOST_ENTRIES + 1)
        self._entries[kind].append(text)

    def finish(self) -> CallOutput:
        stderr = self._transport.stderr_since(self._stderr_start, STDERR_BYTES) if self._transport else ""
        output = {STDERR: stderr} if stderr else {}
        for kind in (STDOUT, LOG, PROGRESS, ANSWERS) if self._entries else ():
            entries = self._entries.get(kind, deque())
            size, count = sum(map(len, entries)), len(entries)
            while size > _MOST_CHARACTERS or len(entries) > _MOST_ENTRIES:
                size -= len(entries.popleft())
            if text := "\n".join(entries if len(entries) == count else ["…", *entries]).rstrip():
                output[kind] = text
        return output


# Over HTTP, a request's own stream is read in the context of its call.
_current: ContextVar[OutputCollector | None] = ContextVar("current_collector", default=None)


class RunningOutputs:
    """The collectors of one connection's running calls. What belongs to no one call goes to them all."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._collectors: set[OutputCollector] = set()

    @property
    def is_collecting(self) -> bool:
        return bool(self._collectors)

    def begin(self, channel: "Channel | None") -> OutputCollector:
        collector = OutputCollector(self._masker, channel.transport if channel else None)
        if channel:
            channel.on_noise = self._add_noise
        self._collectors.add(collector)
        _current.set(collector)
        return collector

    def end(self, collector: OutputCollector) -> CallOutput:
        self._collectors.discard(collector)
        return collector.finish()

    def add(self, kind: str, text: str) -> None:
        own = _current.get()
        for collector in [own] if own and own in self._collectors else self._collectors:
            collector.add(kind, text)

    def _add_noise(self, text: str) -> None:
        self.add(STDOUT, text)


def log_line(params: JsonObject) -> str:
    """Return a log notification as one entry, such as `warning db: slow query`."""
    data, source = params.get("data"), as_text(params.get("level"))
    if "logger" in params:
        source = " ".join(filter(None, (source, as_text(params["logger"]))))
    return f"{source}: {as_text(data) or dumps(data)}"


def masked_output(output: CallOutput, masker: Masker) -> CallOutput:
    """Mask each text, without the colour codes and the wrapping that could split a secret."""
    if not output:
        return output
    from coco_tui.util.tracebacks.finding import readable

    def mask_json(line: str) -> str:
        start = line.find("{")
        return line if start < 0 else line[:start] + masker.text(line[start:])

    return {
        kind: masker.text("\n".join(map(mask_json, readable(text).split("\n"))))
        for kind, text in output.items()
    }
