"""Builds the report of a load test, and holds its results against the user's limits."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from coco_tui.capture.latencies import Latencies, format_edge
from coco_tui.load.runner import ERROR_KINDS, LoadPlan, LoadResults
from coco_tui.reports.model import Report
from coco_tui.util.jsonvalue import Json, JsonObject
from coco_tui.util.text import format_duration, milliseconds, plural

_PERCENTS = (50, 90, 95, 99)
_NOUNS = {
    "tool": "tool error",
    "rpc": "JSON-RPC error",
    "timeout": "timeout",
    "transport": "transport failure",
}
_ENDINGS = {"complete": "", "interrupted": ", interrupted", "server lost": ", until the server was lost"}
_MESSAGES_SHOWN = 5
_BAR_WIDTH = 40
_LABEL_WIDTH = 12


class Limits(NamedTuple):
    """The highest p99, in seconds, and the highest share of failed calls with which a run still passes."""

    p99: float | None = None
    error_percent: float | None = None

    def exceeded_by(self, results: LoadResults) -> list[str]:
        """Return a sentence for each limit that the results exceed."""
        exceeded = []
        if self.p99 is not None and results.ok and (p99 := _timings(results.latencies)["p99"]) > self.p99:
            exceeded.append(f"the p99 is {p99 * 1000:,.3f} ms, above the limit of {self.p99 * 1000:,g} ms")
        errors = results.errors.total()
        if self.error_percent is not None and errors * 100 > self.error_percent * results.finished:
            share = f"{errors:,} of {results.finished:,} calls failed ({errors / results.finished:.2%})"
            exceeded.append(f"{share}, above the limit of {self.error_percent:g}%")
        return exceeded


def load_report(tool: str, plan: LoadPlan, results: LoadResults, exceeded: Sequence[str] = ()) -> Report:
    """Build the report. `exceeded` is what `Limits.exceeded_by` returned."""
    verdict = ["", *(f"FAIL: {each}" for each in exceeded)] if exceeded else []
    return Report(
        lambda: _data(tool, plan, results) | {"limitsExceeded": list(exceeded)},
        lambda: [*_lines(tool, plan, results), *verdict],
    )


def _ending(results: LoadResults) -> str:
    return "interrupted" if results.is_interrupted else "server lost" if results.failure else "complete"


def _data(tool: str, plan: LoadPlan, results: LoadResults) -> JsonObject:
    return {
        "tool": tool,
        "concurrency": plan.concurrency,
        "rate": plan.rate,
        "ended": _ending(results),
        "elapsedMs": _milliseconds(results.elapsed),
        "requests": results.started,
        "ok": results.ok,
        "errors": {kind: results.errors[kind] for kind in ERROR_KINDS},
        "cancelled": results.started - results.finished,
        "missed": results.missed,
        "throughput": round(_per_second(results.finished, results), 2),
        "okThroughput": round(_per_second(results.ok, results), 2),
        "latencyMs": _timings_json(results.latencies),
        "roundTripMs": _timings_json(results.round_trips if plan.rate else results.latencies),
        "errorLatencyMs": _timings_json(results.error_latencies),
        "histogram": [
            {"fromMs": _milliseconds(low), "toMs": _milliseconds(high), "count": size}
            for low, high, size in results.latencies.histogram()
        ],
        "errorMessages": [
            {"kind": kind, "message": message, "count": count}
            for (kind, message), count in results.messages.most_common()
        ],
    }


def _lines(tool: str, plan: LoadPlan, results: LoadResults) -> Iterator[str]:
    def fact(label: str, text: str) -> str:
        return label.ljust(_LABEL_WIDTH) + text

    ending = _ENDINGS[_ending(results)]
    calls = plural(results.started, "call")
    yield f"{tool}: {calls} in {format_duration(results.elapsed)}, up to {plan.concurrency:,} at once{ending}"
    yield ""
    succeeded = f", {_rate(_per_second(results.ok, results))} ok" if results.ok != results.finished else ""
    asked = f" (asked for {plan.rate:,g})" if plan.rate else ""
    yield fact("Throughput", f"{_rate(_per_second(results.finished, results))} calls/s{succeeded}{asked}")
    counts = [f"{results.ok:,} ok"]
    counts += [plural(results.errors[kind], _NOUNS[kind]) for kind in ERROR_KINDS if results.errors[kind]]
    counts += (
        [f"{results.started - results.finished:,} cancelled"] if results.started > results.finished else []
    )
    counts += [f"{results.missed:,} never sent"] if results.missed else []
    yield fact("Results", ", ".join(counts))
    if results.ok:
        yield fact(
            "Latency",
            _timings_text(results.latencies) + ("  (from the scheduled start)" if plan.rate else ""),
        )
    if results.round_trips:
        yield fact("Round trip", _timings_text(results.round_trips))
    if results.error_latencies:
        yield fact("Errors took", _timings_text(results.error_latencies))
    if bars := results.latencies.histogram():
        yield ""
        tallest = max(bar.size for bar in bars)
        for low, high, size in bars:
            bound = f"< {format_edge(high)}" if high < math.inf else f"≥ {format_edge(low)}"
            bar = "█" * round(_BAR_WIDTH * size / tallest) or ("▏" if size else "")
            yield f"{bound:>10}  {size:>{len(f'{tallest:,}')},}  {bar}".rstrip()
    if shown := results.messages.most_common(_MESSAGES_SHOWN):
        yield ""
        width = len(f"{shown[0][1]:,}")
        for (kind, message), count in shown:
            yield f"  {count:>{width},} × " + ("tool error: " if kind == "tool" else "") + message
        if others := results.errors.total() - sum(count for _, count in shown):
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


def _per_second(count: int, results: LoadResults) -> float:
    # The last call's share of the time counts too, or two calls in a second would make four.
    seconds = max(results.elapsed, results.scheduled)
    return count / seconds if seconds else 0


def _rate(per_second: float) -> str:
    return f"{per_second:,.0f}" if per_second >= 100 else f"{per_second:.3g}"


def _milliseconds(seconds: float) -> float | None:
    return milliseconds(seconds) if seconds < math.inf else None
