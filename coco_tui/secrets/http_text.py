"""Finds the secrets of an HTTP request that is written out: in a curl command, a cookie or a signed URL."""

import re
from collections.abc import Iterator

from coco_tui.secrets.classification import looks_random
from coco_tui.secrets.known_values import Span
from coco_tui.util.lazy_pattern import lazy_pattern

# `-u` takes a user alone in docker, sudo and others, so it counts only up to the end of curl's command.
_CURL_COMMAND = lazy_pattern(
    r"""curl(?<![\w-]curl)(?:\.exe)?["']?(?=[\s,])(?:"[^"]*+"|'[^']*+'|[\\^`]\r?\n|(?!&&|[|;]\s)[^\n])*+"""
)
_OPTION = r"(?:-[fikLsSv]*+(?:[uU]|(?P<cookies>b))|--(?:proxy-)?user(?![\w-]))"
# A comma follows the option where Python or JavaScript printed the command as a list.
_CURL_OPTION = lazy_pattern(
    rf"""(?<=[\s"']){_OPTION}(?:["'],)?[\s=]*+"""
    r"""(?P<value>(?:"[^"\n]*+"|'[^'\n]*+'|[^\s"'`,]|,(?=[^\s"']))++)"""
)
_LISTED_CURL = lazy_pattern(r'curl(?:\.exe)?"(?:\s*,\s*"args"\s*:\s*\[)?(?:\s*+,?\s*+"(?:[^"\\]|\\.)*+")*+')
_LISTED_OPTION = lazy_pattern(rf'"{_OPTION}"\s*,\s*(?=")')
_LOGIN = lazy_pattern(r"""["']?([^:"']*+)["']?:["']?(.*?)["']?\Z""")
_VARIABLE = lazy_pattern(r"\$[A-Z_]+\Z|\$[({]|%\w+%\Z|[{<]\w")

# Against the standard, a value may be JSON, which is followed six levels deep. Express puts `j:` first.
_JSON = r"[\[{](?:[^\[\]{};\n]++|" * 6 + "(?!)" + r")*+[\]}]" * 6
_PAIR = rf"""[\w.%$~|\[\]-]++=(?:"[^\s";]++"|(?:(?:j:)?{_JSON})?+[^\s;"'`<>\\]*+)"""
_PAIRS = rf"""["']?({_PAIR}(?:; *+{_PAIR})*+)"""
_COOKIES = lazy_pattern(_PAIRS)
# What follows the first pair of `Set-Cookie` is attributes, such as the path.
_COOKIE_HEADER = lazy_pattern(rf"""(?i)cookie(?:(?<=set-cookie): *({_PAIR})|["']?[ \t]*[:=][ \t]*{_PAIRS})""")

# A URL with a signature holds one of these. A bare `sig` is in `assignee` and `design`.
SIGNATURE_NAMES = ("sig=", "signature=", "hmac=")
_SIGNATURE = lazy_pattern(
    rf"(?i)(?:[?&]|&amp;|\\u0026)(?:[\w-]{{0,30}}[_-])?(?:{'|'.join(SIGNATURE_NAMES)})([\w%+/=~.:-]{{16,}}+)"
)


def curl_secrets(text: str) -> Iterator[Span]:
    """Yield the passwords and cookies in a text's curl commands."""
    for command in _CURL_COMMAND.finditer(text):
        for option in _CURL_OPTION.finditer(text, *command.span()):
            yield from option_secrets(text, option.span("value"), is_cookies=bool(option["cookies"]))


def listed_curl_options(json_text: str) -> Iterator[tuple[int, bool]]:
    """Yield where an option's value starts in a curl command that is a list, and whether it is cookies."""
    for command in _LISTED_CURL.finditer(json_text):
        for option in _LISTED_OPTION.finditer(json_text, *command.span()):
            yield option.end(), bool(option["cookies"])


def option_secrets(text: str, value: Span, *, is_cookies: bool) -> Iterator[Span]:
    """Yield the secrets in the value of curl's `-u` or `-b`."""
    if is_cookies:
        if cookies := _COOKIES.match(text, *value):
            yield cookies.span(1)
    elif login := _LOGIN.match(text, *value):
        # Many APIs take their key as the user, with no password or an `X`.
        if len(login[2]) < 2 and looks_random(login[1]):
            yield login.span(1)
        elif len(login[2]) > 1 and not _VARIABLE.match(login[2]):
            yield login.span(2)


def cookie_spans(text: str) -> Iterator[Span]:
    """Yield the cookies in a text's `Cookie` and `Set-Cookie` headers."""
    if "=" in text:
        yield from (header.span(1 if header[1] else 2) for header in _COOKIE_HEADER.finditer(text))


def signature_spans(text: str) -> Iterator[Span]:
    """Yield the signatures of signed URLs. With its signature, a URL grants access to whoever has it."""
    if "=" in text:
        for match in _SIGNATURE.finditer(text):
            if re.search(r"\d", match[1]) or looks_random(match[1]):
                yield match.start(1), match.start(1) + len(match[1].rstrip(".:"))
