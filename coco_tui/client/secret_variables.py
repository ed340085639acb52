"""Gives each secret of a server's settings, or of a call, the name of an environment variable."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from itertools import count

from coco_tui.config.secret_detection import map_secrets
from coco_tui.config.server_spec import AnySettings
from coco_tui.contract.masks import MASK
from coco_tui.util.jsonvalue import Json

TOKEN = "MCP_TOKEN"
# Every shell sets these, so they never hold what an argument of the same name did.
_SHELL_VARIABLES = frozenset(("HOME", "HOSTNAME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "USER"))


class VariableNames:
    """Numbers the names of variables, so that none stands for two secrets."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        # None is a secret that is not known, and so equals no other.
        self.secrets: dict[str, Hashable] = dict.fromkeys(taken)

    def name(self, stem: str, secret: Hashable = None) -> str:
        candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        name = next(
            each
            for each in candidates
            if each not in self.secrets or (secret is not None and self.secrets[each] == secret)
        )
        self.secrets[name] = secret
        return name


def secrets_to_variables(
    spec: AnySettings, reference: Callable[[str], str], taken: Iterable[str] = ()
) -> AnySettings:
    """Replace each secret and placeholder with `reference(VARIABLE)`.

    No secret gets a name in `taken`, and only the bearer token is MCP_TOKEN.
    """
    bearer = spec.bearer_token
    for header, value in spec.headers.items():
        if header.lower() == "authorization" and value.lower().startswith("bearer "):
            bearer = value.partition(" ")[2].lstrip()
    names = VariableNames(taken)
    variables = {bearer: names.name(TOKEN)}

    def substitute(name: str, secret: str) -> str:
        if secret not in variables:
            variables[secret] = names.name(setting_variable(name))
        return reference(variables[secret])

    hidden = map_secrets(replace(spec, name="", placeholders=""), substitute)
    if not spec.placeholders:
        return hidden
    from coco_tui.client.placeholders import placeholders_to_variables

    return placeholders_to_variables(replace(hidden, placeholders=spec.placeholders), reference)


def setting_variable(name: str) -> str:
    """`API_KEY` stays as it is, and the header `X-Key` gives MCP_X_KEY."""
    if name.isupper() and name.isascii() and name.isidentifier():
        return name
    return f"MCP_{re.sub('[^A-Z0-9]+', '_', name.upper())}"


def variable_for(name: str, *, is_whole: bool) -> str:
    """Name a variable: `apiKey` gives API_KEY, and a secret inside a longer `url` gives URL_SECRET."""
    words = re.findall("[A-Z0-9]+", re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).upper())
    stem = "_".join(words if words and not words[0][0].isdigit() else ["MCP", *words])
    return stem if is_whole and words and stem not in _SHELL_VARIABLES else f"{stem}_SECRET"


def masks_to_variables(
    message: Json, reference: Callable[[str], str], names: VariableNames | None = None, real: Json = None
) -> Json:
    """Replace each mask with `reference(VARIABLE)`, naming the variable after the mask's key.

    Two masks share a variable only where `real`, the message before masking, shows that they are one secret.
    """
    names = names or VariableNames()

    def walk(value: Json, real: Json, name: str) -> Json:
        if isinstance(value, dict):
            return {key: walk(member, real[key], key) for key, member in value.items()}
        if isinstance(value, list):
            return [walk(*pair, name) for pair in zip(value, real, strict=True)]
        if not isinstance(value, str) or MASK not in value:
            return value
        stem, places = variable_for(name, is_whole=value == MASK), count()
        return re.sub(
            re.escape(MASK), lambda _: reference(names.name(stem, secret_at(real, next(places)))), value
        )

    return walk(message, message if real is None else real, "")


def secret_at(real: str, place: int) -> Hashable:
    """What identifies a string's secret, counted from zero, for `VariableNames`."""
    return None if MASK in real else (real, place)
