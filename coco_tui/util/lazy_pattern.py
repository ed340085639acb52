"""Compiles a regular expression at its first use, for the modules that every command imports."""

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    def __init__(self, pattern: Any, flags: int) -> None:
        self._arguments = pattern, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(re.compile(*self._arguments), name))
        return found


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return what `re.compile` would. Call its methods, since the functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _LazyPattern(pattern, flags))
