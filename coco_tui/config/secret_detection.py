"""Finds the secret-looking parts of a server's settings."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from coco_tui.config.placeholder_syntax import Placeholder, fill_text
from coco_tui.config.server_spec import AnySettings, MaskedSpec, ServerSettings, ServerSpec
from coco_tui.contract.masks import MASK
from coco_tui.secrets.classification import (
    TOKEN_SHAPE,
    Secrecy,
    is_distinctive,
    looks_random,
    secrecy,
)
from coco_tui.secrets.json_text import Edit, edited, merged
from coco_tui.secrets.known_values import KnownValues
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import Json
from coco_tui.util.lazy_pattern import lazy_pattern

if TYPE_CHECKING:
    from coco_tui.config.oauth_settings import OAuthSettings

# Takes the name that a secret goes by and the secret; gives the text that stands in its place.
Substitute = Callable[[str, str], str]

_SCHEME = lazy_pattern(r"(?i)(?:bearer|basic|token) +")
_NAMED_VALUE = lazy_pattern(r"(?s)(-{0,2}[A-Za-z_][\w.-]*)(=|: *(?!//))(.+)")
_EMBEDDED = lazy_pattern(
    r"(?<=://)[^/?#@:\s{]*(?:\{[^{}\s]*\})?:(?!\d+[?#])(?P<password>[^/\s]+)@"
    r"|(?<=://)(?P<user>[^/?#@:\s]{20,})@"
    r"|(?<![\w.-])(?P<name>[\w.-]+)(?:=(?P<value>\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|[^&;#?\s\"']+)"
    r"|(?:\"\s*:\s*|=)\"(?P<quoted>(?:[^\"\\]|\\.)+)\"|='(?P<single>[^']+)')"
    # In a challenge, `Bearer` is followed by parameters such as `resource_metadata=`.
    r"|\b[Bb]earer +(?![a-z_]+=[^=\s])(?P<bearer>[^\s\"']{8,})"
    rf"|(?<![A-Za-z0-9])(?P<token>{TOKEN_SHAPE})"
)
# A flag with its value, or a quoted header, inside one text such as the script after `sh -c`.
_IN_A_LINE = lazy_pattern(
    r"(?<!\S)(?P<flag>--?(?!no-)[A-Za-z][\w-]*) +"
    r"(?:'(?P<single>[^']+)'|\"(?P<quoted>[^\"]+)\"|(?P<value>[^\s'\"-]\S*))"
    r"|['\"](?P<header>[A-Za-z][\w-]*): *(?P<content>[^'\"]+)"
)
# The long names in a code host's paths are commits.
_URL_PATH = lazy_pattern(r"(?i)(https?://(?![\w.]*github(?:usercontent)?\.com/)[^/?#\s]+)(/[^?#\s\"']*)")
# Parsing joins a high and a low surrogate, so no setting holds this pair.
_MARK = "\udbff\udfff"
_MARKED = lazy_pattern(f"{_MARK}([0-9]+){_MARK}")
_SHORTEST_RARE = 8
_MAX_DEPTH = 20


class Secret(NamedTuple):
    """A secret that was found in the settings, with the name that it goes by."""

    name: str
    value: str
    level: Secrecy


def map_secrets(spec: AnySettings, substitute: Substitute) -> AnySettings:
    """Return the settings with each secret, even a doubtful one, replaced by `substitute`."""
    search = _SecretScanner(spec.placeholders)
    marked = search.spec(spec)
    if not search.found:
        return spec
    # A secret may be repeated where nothing gives it away, as in the server's name or the URL's path.
    # A word or a number there is more likely a coincidence: a local database `shop` with the password `shop`.
    # So is an answer to a placeholder, which was given after the rest was written.
    written = [each for each in search.found if spec.answers.get(each.name) != each.value]
    repeated = KnownValues(
        _with_variants(
            each for each in written if each.level is Secrecy.CREDENTIAL or is_distinctive(each.value)
        )
    )
    names = {secret.value: secret.name for secret in reversed(search.found)}

    def without_repeats(text: str) -> str:
        found = merged(Edit(*span, "") for span in repeated.spans(text))
        values = [text[each.start : each.end] for each in found]
        replacements = [substitute(names.get(value, "secret"), value) for value in values]
        return edited(text, (each._replace(text=new) for each, new in zip(found, replacements, strict=True)))

    def finish(text: str) -> str:
        return "".join(
            substitute(*search.found[int(part)][:2]) if index % 2 else without_repeats(part)
            for index, part in enumerate(_MARKED.split(text))
        )

    return replace(marked.map_text(finish), placeholders=spec.placeholders)


def masked(spec: ServerSettings) -> MaskedSpec:
    return MaskedSpec(**vars(map_secrets(spec, _mask)))


def saved_name(spec: ServerSettings) -> str:
    """Return the name that a server is saved under: its own, or else its address, with secrets masked."""
    shown = masked(spec)
    return shown.name or shown.address


def find_secrets(spec: ServerSettings) -> list[Secret]:
    search = _SecretScanner(spec.placeholders)
    search.spec(spec)
    return search.found


def secrets_in(spec: ServerSettings) -> set[str]:
    """Return the credentials to mask wherever they appear: random values, and tokens that Coco sends."""
    sent = (
        find_secrets(ServerSpec(headers=spec.headers, placeholders=spec.placeholders)) if spec.headers else []
    )
    found = _with_variants(
        [
            *(each for each in find_secrets(spec) if each.level is Secrecy.CREDENTIAL),
            *(each for each in sent if each.level is Secrecy.SECRET and _is_rare(each.value)),
        ]
    )
    for url in (spec.url, spec.proxy):
        if login := re.search(r"://([^/?#\s]+)@", url):
            found.add(base64.b64encode(unquote(login[1]).encode(errors="replace")).decode())
    return found


def weak_values_in(spec: ServerSpec) -> set[str]:
    """Return the secrets that could be ordinary text, and so are masked only beside a sensitive name."""
    return {each.value for each in find_secrets(spec) if each.level is not Secrecy.CREDENTIAL} - {MASK}


def _is_rare(value: str) -> bool:
    return len(value) >= _SHORTEST_RARE or is_distinctive(value)


def _with_variants(secrets: Iterable[Secret]) -> set[str]:
    found: set[str] = set()
    for name, value, _ in secrets:
        if value != MASK:
            found.update((value, value.strip(), unquote(value)))
            # In `TOKEN=x run` and `Password=x;Port=1` the secret may end early.
            if (start := re.match(r"['\"]?([^\s;'\"]{8,})[\s;'\"]", value)) and is_distinctive(start[1]):
                found.add(start[1])
            if name.lower() == "cookie":
                found.update(re.findall(r"=([^;\s]{8,})", value))
    return found


def inherited_secrets(environment: Mapping[str, str]) -> set[str]:
    """Return the credentials in the user's environment, which a stdio server inherits and may echo."""
    found = secrets_in(ServerSpec(env=dict(environment)))
    return {secret for secret in found if len(secret) >= _SHORTEST_RARE}


def environment_masker(environment: Mapping[str, str]) -> Masker:
    return Masker(inherited_secrets(environment), weak_values_in(ServerSpec(env=dict(environment))))


def mask_header(name: str, value: str) -> str:
    search = _SecretScanner()
    return search.finish(search.named(name, value), _mask)


def mask_url(url: str) -> str:
    search = _SecretScanner()
    return search.finish(search.text(url), _mask)


def _mask(_name: str, _secret: str) -> str:
    return MASK


class _SecretScanner:
    """Puts a numbered mark in place of each secret that it finds."""

    def __init__(self, dialect: str = "") -> None:
        self._dialect = dialect
        self._depth = 0
        self.found: list[Secret] = []

    def spec(self, spec: AnySettings) -> AnySettings:
        return replace(
            spec,
            name=self.text(spec.name),
            command=tuple(self._words(spec.command)),
            env=self._members("", spec.env),
            url=self.text(spec.url),
            proxy=self.text(spec.proxy),
            headers=self._members("", spec.headers),
            bearer_token=self._mark("token", spec.bearer_token),
            oauth=spec.oauth and self._oauth(spec.oauth),
            meta=self._members("", spec.meta),
            questions={name: self._question(name, asked) for name, asked in spec.questions.items()},
            answers={key: self._mark(key, value, Secrecy.DOUBTFUL) for key, value in spec.answers.items()},
        )

    def _oauth(self, oauth: "OAuthSettings") -> "OAuthSettings":
        return replace(
            oauth,
            client_secret=self._mark("client_secret", oauth.client_secret),
            idp_client_secret=self._mark("idp_client_secret", oauth.idp_client_secret),
            auth_params=self._members("", oauth.auth_params),
        )

    def finish(self, text: str, substitute: Substitute) -> str:
        return _MARKED.sub(lambda match: substitute(*self.found[int(match[1])][:2]), text)

    def named(self, name: str, value: str) -> str:
        start = scheme.end() if (scheme := _SCHEME.match(value)) else 0
        if level := secrecy(name, value[start:]):
            return value[:start] + self._mark(name.lstrip("-"), value[start:], level)
        return self._within(self.text, value)

    def text(self, text: str) -> str:
        if self._dialect:
            text = fill_text(text, self._dialect, lambda each: self._default(each, each.name))
        if " " in text:
            text = _IN_A_LINE.sub(self._in_a_line, text)
        text = _EMBEDDED.sub(self._embedded, text)
        return _URL_PATH.sub(self._url_path, text) if "://" in text else text

    def _within(self, search: Callable[[str], str], value: str) -> str:
        """Search a nested value, as in `a=b=c`. One that nests too deep is hidden whole."""
        if self._depth == _MAX_DEPTH:
            return self._mark("secret", value, Secrecy.DOUBTFUL)
        self._depth += 1
        searched = search(value)
        self._depth -= 1
        return searched

    def _mark(self, name: str, value: str, level: Secrecy = Secrecy.CREDENTIAL) -> str:
        if not value or _MARKED.fullmatch(value):
            return value
        # A secret that holds another one takes its place.
        value = self.finish(value, lambda _name, secret: secret)
        rest = fill_text(value, self._dialect, lambda _: "")
        if rest != value and not any(map(str.isalnum, rest)):
            return fill_text(value, self._dialect, lambda each: self._default(each, name))
        self.found.append(Secret(name, value, level))
        return f"{_MARK}{len(self.found) - 1}{_MARK}"

    def _password(self, value: str) -> str:
        return self._mark("password", value, secrecy("password", value) or Secrecy.DOUBTFUL)

    def _default(self, placeholder: Placeholder, name: str) -> str:
        """Search a placeholder's default, which may be a secret although the placeholder is none."""
        default = placeholder.default
        if not default:
            return placeholder.text

        hidden = self.named(name, default)
        return f"${{{placeholder.name}:-{hidden}}}"

    def _members(self, name: str, value: Json) -> Json:
        if isinstance(value, dict):
            return {key: self._members(key, member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._members(name, member) for member in value]
        return self.named(name, value) if isinstance(value, str) else value

    def _question(self, name: str, asked: Json) -> Json:
        if "default" not in asked:
            return asked
        return asked | {
            "default": (self._mark if asked.get("password") else self.named)(name, asked["default"])
        }

    def _words(self, words: tuple[str, ...]) -> Iterator[str]:
        for previous, word in zip(("", *words), words, strict=False):
            is_flag = previous.startswith("-") and "=" not in previous and not previous.startswith("--no-")
            is_value = not word.startswith("-") or looks_random(word)
            if is_flag and is_value and secrecy(previous, word):
                yield self.named(previous, word)
            elif previous in ("-u", "--user") and (login := re.fullmatch(r"([\w.@-]+:)(?!//)(.{8,})", word)):
                yield login[1] + self._password(login[2])
            elif re.fullmatch(r"-[a-z]*c", previous) and " " in word:
                # In a shell's script, `NAME=value` ends at the value.
                yield self.text(word)
            else:
                yield self._word(word)

    def _word(self, word: str) -> str:
        """Search one word, such as `--token=x`, `TOKEN=x`, `Authorization: x` or `--env=TOKEN=x`."""
        if match := _NAMED_VALUE.match(word):
            name, separator, value = match.groups()
            if secrecy(name, value) and not value.startswith(("$(", "`")):
                return name + separator + self.named(name, value)
            if name.startswith("-"):
                return name + separator + self._within(self._word, value)
        return self.text(word)

    def _in_a_line(self, match: re.Match[str]) -> str:
        name, value = match["flag"] or match["header"], match[str(match.lastgroup)]
        return _replace_last_group(
            match, self.named(name, value) if secrecy(name, value) else self._within(self._word, value)
        )

    def _embedded(self, match: re.Match[str]) -> str:
        value = match[str(match.lastgroup)]
        if match["name"]:
            return _replace_last_group(match, self.named(match["name"], value))
        if match["password"]:
            return _replace_last_group(match, self._password(value))
        return _replace_last_group(match, self._mark("token", value))

    def _url_path(self, match: re.Match[str]) -> str:
        parts = [self._mark("token", part) if looks_random(part) else part for part in match[2].split("/")]
        return match[1] + "/".join(parts)


def _replace_last_group(match: re.Match[str], replacement: str) -> str:
    """Return the matched text with its last group replaced."""
    start, end = match.span(str(match.lastgroup))
    return match.string[match.start() : start] + replacement + match.string[end : match.end()]
