"""Describes which recorded calls to list: by their words, status, name and time."""

import time
from datetime import date, datetime, timedelta
from typing import NamedTuple

from coco_tui.errors import CocoError
from coco_tui.util.lazy_pattern import lazy_pattern

_ERRORS = ("tool_error", "rpc_error", "failed")
STATUSES = {name: (name,) for name in ("ok", *_ERRORS, "cancelled")} | {"error": _ERRORS}
_TERM = lazy_pattern(r"(?<!\S)(status|tool|since|until|date):(\S*)")
_AGE = lazy_pattern(r"([0-9]{1,9})([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LONGEST_DATE = len("2027-01-31")


class CallFilter(NamedTuple):
    """The conditions, other than words, that a call must meet. An empty one lets every call pass."""

    statuses: tuple[str, ...] = ()
    # The name of a tool or prompt, or a resource's URI, in which `*` stands for any text.
    name: str = ""
    since: float | None = None
    until: float | None = None
    # Whether part of a name is enough while no call has the whole name, as it is during typing.
    takes_partial_name: bool = False


def parse_filter(text: str) -> tuple[str, CallFilter]:
    """Split a typed filter into its plain words and its terms, such as `status:error since:2h`."""
    terms = {match[1]: match[2] for match in _TERM.finditer(text) if match[2]}
    since, until = (terms.get(name, terms.get("date")) for name in ("since", "until"))
    return _TERM.sub("", text), CallFilter(
        statuses_of(terms["status"]) if "status" in terms else (),
        terms.get("tool", ""),
        period_of(since)[0] if since else None,
        period_of(until)[1] if until else None,
        takes_partial_name=True,
    )


def statuses_of(text: str) -> tuple[str, ...]:
    """Read statuses that are separated by commas. The start of a status is enough."""
    statuses: set[str] = set()
    for word in filter(None, text.lower().split(",")):
        meant = [each for name, group in STATUSES.items() if name.startswith(word.strip()) for each in group]
        if not meant:
            raise CocoError(f"{word} is not a status", f"Use one of {', '.join(STATUSES)}.")
        statuses.update(meant)
    return tuple(sorted(statuses))


def period_of(text: str) -> tuple[float, float]:
    """Return the first and last moment of a day, or one moment twice. Without a zone, it is local."""
    if age := _AGE.fullmatch(text):
        moment = time.time() - int(age[1]) * _SECONDS[age[2]]
        return moment, moment
    try:
        if (days := _DAYS_AGO.get(text.lower())) is not None:
            day = date.today() - timedelta(days)
        elif len(text) <= _LONGEST_DATE:
            day = date.fromisoformat(text)
        else:
            moment = datetime.fromisoformat(text.upper()).timestamp()
            return moment, moment
        first, last = (datetime.combine(day, each) for each in (datetime.min.time(), datetime.max.time()))
        return first.timestamp(), last.timestamp()
    except (ValueError, OverflowError, OSError):
        raise CocoError(
            f"{text} is not a time", "Write today, yesterday, 30m, 2h, 7d, 2027-01-31 or 2027-01-31T14:00."
        ) from None
