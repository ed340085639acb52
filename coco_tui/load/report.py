"""A load test's findings, as text and as JSON."""

import math
from collections.abc import Iterator

from coco_tui.capture.latencies import Latencies, format_edge
from coco_tui.load.runner import ERROR_KINDS, LoadPlan, LoadResults
from coco_tui.util.jsonvalue import Json, JsonObject
from coco_tui.util.text import format_duration, milliseconds, plural, sanitize

_PERCENTS = (50, 90, 95, 99)
_NOUNS = {
    "tool": "tool error",
    "rpc": "JSON-RPC error",
    "timeout": "timeout",
    "transport": "transport failure",
}
_MESSAGES_SHOWN = 5
_BAR_WIDTH = 40
_LABEL_WIDTH = 12


def load_json(tool: str, plan: LoadPlan, tally: LoadResults) -> JsonObject:
    return {
        "tool": tool,
        "concurrency": plan.concurrency,
        "rate": plan.rate,
        "ended": "interrupted" if tally.is_interrupted else "server lost" if tally.failure else "complete",
        "elapsedMs": _milliseconds(tally.elapsed),
        "requests": tally.started,
        "ok": tally.ok,
        "errors": {kind: tally.errors[kind] for kind in ERROR_KINDS},
        "cancelled": tally.started - tally.finished,
        "missed": tally.missed,
        "throughput": round(_per_second(tally.finished, tally), 2),
        "okThroughput": round(_per_second(tally.ok, tally), 2),
        "latencyMs": _timings_json(tally.latencies),
        "roundTripMs": _timings_json(tally.round_trips if plan.rate else tally.latencies),
        "errorLatencyMs": _timings_json(tally.error_latencies),
        "histogram": [
            {"fromMs": _milliseconds(low), "toMs": _milliseconds(high), "count": size}
            for low, high, size in tally.latencies.histogram()
        ],
        "errorMessages": [
            {"kind": kind, "message": message, "count": count}
            for (kind, message), count in tally.messages.most_common()
        ],
    }


def load_text(tool: str, plan: LoadPlan, tally: LoadResults) -> str:
    return "\n".join(map(sanitize, _lines(tool, plan, tally)))


def _lines(tool: str, plan: LoadPlan, tally: LoadResults) -> Iterator[str]:
    def fact(label: str, text: str) -> str:
        return label.ljust(_LABEL_WIDTH) + text

    ending = ", interrupted" if tally.is_interrupted else ", until the server was lost" * bool(tally.failure)
    calls = plural(tally.started, "call")
    yield f"{tool}: {calls} in {format_duration(tally.elapsed)}, up to {plan.concurrency:,} at once{ending}"
    yield ""
    succeeded = f", {_rate(_per_second(tally.ok, tally))} ok" * (tally.ok != tally.finished)
    asked = f" (asked for {plan.rate:,g})" if plan.rate else ""
    yield fact("Throughput", f"{_rate(_per_second(tally.finished, tally))} calls/s{succeeded}{asked}")
    results = [f"{tally.ok:,} ok"]
    results += [plural(tally.errors[kind], _NOUNS[kind]) for kind in ERROR_KINDS if tally.errors[kind]]
    results += [f"{tally.started - tally.finished:,} cancelled"] * (tally.started > tally.finished)
    results += [f"{tally.missed:,} never sent"] * bool(tally.missed)
    yield fact("Results", ", ".join(results))
    if tally.ok:
        yield fact(
            "Latency", _timings_text(tally.latencies) + "  (from the scheduled start)" * bool(plan.rate)
        )
    if tally.round_trips:
        yield fact("Round trip", _timings_text(tally.round_trips))
    if tally.error_latencies:
        yield fact("Errors took", _timings_text(tally.error_latencies))
    if bars := tally.latencies.histogram():
        yield ""
        tallest = max(bar.size for bar in bars)
        for low, high, size in bars:
            bound = f"< {format_edge(high)}" if high < math.inf else f"≥ {format_edge(low)}"
            bar = "█" * round(_BAR_WIDTH * size / tallest) or "▏" * bool(size)
            yield f"{bound:>10}  {size:>{len(f'{tallest:,}')},}  {bar}".rstrip()
    if shown := tally.messages.most_common(_MESSAGES_SHOWN):
        yield ""
        width = len(f"{shown[0][1]:,}")
        for (kind, message), count in shown:
            yield f"  {count:>{width},} × " + "tool error: " * (kind == "tool") + message
        if others := tally.errors.total() - sum(count for _, count in shown):
            yield f"  and {plural(others, 'other')}"


def _timings(latencies: Latencies) -> dict[str, float]:
    names = [f"p{percent}" for percent in _PERCENTS]
    return dict(zip([*names, "max"], [*latencies.percentiles(*_PERCENTS), latencies.longest], strict=True))


def _timings_json(latencies: Latencies) -> Json:
    return {name: _milliseconds(each) for name, each in _timings(latencies).items()} if latencies else None


def _timings_text(latencies: Latencies) -> str:
    return "  ".join(
        f"{name} " + (f"{seconds * 1000:.2f} ms" if seconds < 0.001 else format_duration(seconds))
        for name, seconds in _timings(latencies).items()
    )


def _per_second(count: int, tally: LoadResults) -> float:
    return count / tally.elapsed if tally.elapsed else 0


def _rate(per_second: float) -> str:
    return f"{per_second:,.0f}" if per_second >= 100 else f"{per_second:.3g}"


def _milliseconds(seconds: float) -> float | None:
    return milliseconds(seconds) if seconds < math.inf else None
