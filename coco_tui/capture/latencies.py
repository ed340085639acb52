"""Percentiles and histograms of any number of durations, in bounded memory."""

import math
import sys
from array import array
from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

EXACT_SAMPLES = 20_000
_UPPER_HALF = int(sys.byteorder == "little")
# From 10 µs to 5,000 s.
_EDGES = [step * 10**power / 1e6 for power in range(1, 10) for step in (1, 2, 5)]


class HistogramBucket(NamedTuple):
    """How many durations, in seconds, were at least `low` and below `high`."""

    low: float
    high: float
    size: int


def format_edge(seconds: float) -> str:
    """Format a histogram bucket's bound, which is a round number."""
    return f"{seconds * 1000:g} ms" if seconds < 1 else f"{seconds:g} s"


class Latencies:
    """A set of durations, exact up to `EXACT_SAMPLES`. Past that, all but the longest are within 0.4%."""

    def __init__(self) -> None:
        self._samples = array("d")
        # By the first 16 bits of a duration as a 32-bit float, which is a logarithmic scale for free.
        self._buckets: Counter[int] = Counter()
        self.longest = 0.0

    def __len__(self) -> int:
        return len(self._samples) + self._buckets.total()

    def add(self, seconds: list[float]) -> None:
        self.longest = max(self.longest, max(seconds, default=0))
        self._samples.fromlist(seconds)
        if len(self._samples) > EXACT_SAMPLES:
            self._buckets.update(array("H", array("f", self._samples).tobytes())[_UPPER_HALF::2])
            del self._samples[:]

    def merge(self, other: "Latencies") -> None:
        self._buckets.update(other._buckets)
        self.longest = max(self.longest, other.longest)
        self.add(other._samples.tolist())

    def percentiles(self, *percents: int) -> list[float]:
        """Return nearest-rank percentiles in seconds, or an empty list if nothing was measured."""
        ranks = [max(math.ceil(len(self) * percent / 100), 1) for percent in percents]
        found: list[float] = []
        seen = 0
        for seconds, count in sorted(self._counts().items()):
            seen += count
            while len(found) < len(ranks) and ranks[len(found)] <= seen:
                found.append(seconds)
        return found

    def histogram(self) -> list[HistogramBucket]:
        """Return buckets on a 1, 2, 5 scale, from the first that holds a duration to the last."""
        sizes: Counter[int] = Counter()
        for seconds, count in self._counts().items():
            sizes[bisect_right(_EDGES, seconds)] += count
        edges = [0, *_EDGES, math.inf]
        return [
            HistogramBucket(edges[n], edges[n + 1], sizes[n])
            for n in range(min(sizes, default=0), max(sizes, default=-1) + 1)
        ]

    def _counts(self) -> Counter[float]:
        middles = array("f", array("I", [bucket << 16 | 0x8000 for bucket in self._buckets]).tobytes())
        counts = Counter(self._samples)
        for seconds, count in zip(middles, self._buckets.values(), strict=True):
            counts[min(seconds, self.longest)] += count
        # A clock that was set back makes a duration negative.
        for seconds in [seconds for seconds in counts if seconds < 0]:
            counts[0.0] += counts.pop(seconds)
        return counts
