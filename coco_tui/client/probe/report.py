"""The probe's results: one finding for each stage, with the HTTP traffic behind it."""

from collections import deque
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from coco_tui.util.jsonvalue import JsonObject, dumps, loads
from coco_tui.util.text import clip

_BODY_LENGTH = 16_000


class Stage(StrEnum):
    """The stages of the probe, in the order in which they run."""

    NAME_LOOKUP = "name lookup"
    TCP = "TCP"
    TLS = "TLS"
    TRANSPORT = "transport and era"
    CHALLENGE = "401 challenge"
    RESOURCE = "resource metadata"
    PROVIDER = "authorization server metadata"
    REGISTRATION = "registration"
    TOKEN = "token"


class Verdict(StrEnum):
    """How a stage of the probe ended."""

    PASSED = "passed"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"

    @property
    def mark(self) -> str:
        return {"passed": "✓", "warning": "!", "failed": "✕", "skipped": "–"}[self]


@dataclass
class HttpExchange:
    """One request and its reply. `status` is 0 where `error` came instead."""

    method: str
    url: str
    request_headers: dict[str, str] = field(default_factory=dict)
    request_body: str = ""
    status: int = 0
    reply_headers: dict[str, str] = field(default_factory=dict)
    reply_body: str = ""
    error: str = ""

    @property
    def headline(self) -> str:
        return f"{self.method} {self.url} → {self.status or self.error}"

    @property
    def request_text(self) -> str:
        return _message(f"{self.method} {self.url}", self.request_headers, self.request_body)

    @property
    def reply_text(self) -> str:
        return _message(str(self.status or self.error), self.reply_headers, self.reply_body)


@dataclass(frozen=True)
class ProbeStep:
    """The result of one stage. Secrets are masked, but the text is not yet escaped for printing."""

    stage: Stage
    verdict: Verdict
    finding: str
    # What to change, after a failure or a warning.
    advice: str = ""
    exchanges: tuple[HttpExchange, ...] = ()
    # Of the token, where that is a JWT.
    claims: JsonObject = field(default_factory=dict)

    def to_json(self) -> JsonObject:
        return {
            "step": self.stage,
            "status": self.verdict,
            "finding": self.finding,
            "advice": self.advice,
            "exchanges": [asdict(each) for each in self.exchanges],
            **({"claims": self.claims} if self.claims else {}),
        }


class Transcript:
    """Collects wire log lines and pairs them up as HTTP exchanges."""

    def __init__(self) -> None:
        self._exchanges: list[HttpExchange] = []
        self._unsent: deque[str] = deque()

    def take(self) -> tuple[HttpExchange, ...]:
        """Return the exchanges collected since the last call."""
        taken, self._exchanges = tuple(self._exchanges), []
        self._unsent.clear()
        return taken

    def append(self, line: bytes) -> None:
        record = loads(line)
        event, meta = record.get("event"), record.get("meta", {})
        if record.get("dir") == "c2s":
            self._unsent.append(dumps(record["frame"]))
        elif event == "http":
            self._exchanges.append(self._exchange(meta))
        elif event == "sign-in":
            location = {"location": meta["redirect"]}
            self._exchanges.append(HttpExchange("BROWSER", meta["url"], status=302, reply_headers=location))
        elif event == "oauth" and self._exchanges:
            self._exchanges[-1].request_body = meta["request"]
            self._exchanges[-1].reply_body = meta["reply"]
        elif "frame" in record or event in ("invalid_json", "http_body"):
            self._add_reply(meta["text"] if event else dumps(record["frame"]))

    def _add_reply(self, text: str) -> None:
        # Replies may arrive on a stream that GET opened, but it is a POST that they answer.
        if asked := next((each for each in reversed(self._exchanges) if each.method == "POST"), None):
            asked.reply_body = clip(f"{asked.reply_body}\n{text}".lstrip(), _BODY_LENGTH)

    def _exchange(self, meta: dict[str, str]) -> HttpExchange:
        def headers(side: str) -> dict[str, str]:
            return {name.removeprefix(side): value for name, value in meta.items() if name.startswith(side)}

        status = int(meta.get("status", 0))
        body = self._unsent[0] if self._unsent and meta["method"] == "POST" else ""
        if body and status not in (307, 308):
            self._unsent.popleft()
        sent, received = headers("request."), headers("response.")
        return HttpExchange(
            meta["method"], meta["url"], sent, body, status, received, "", meta.get("error", "")
        )


def _message(first_line: str, headers: dict[str, str], body: str) -> str:
    lines = [first_line, *(f"{name}: {value}" for name, value in headers.items()), "", body]
    return "\n".join(lines).rstrip()
