"""Gives each secret of a server's settings, or of a call, the name of an environment variable."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from coco_tui.config.secret_detection import map_secrets
from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.masking import MASK
from coco_tui.util.jsonvalue import Json

TOKEN = "MCP_TOKEN"
# Every shell sets these, so they never hold what an argument of the same name did.
_SHELLS_OWN = frozenset(("HOME", "HOSTNAME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "USER"))


def secrets_to_variables(spec: ServerSpec, spell: Callable[[str], str]) -> ServerSpec:
    """The settings with `spell(VARIABLE)` for each secret and placeholder.

    MCP_TOKEN is only ever the bearer token.
    """
    bearer = spec.bearer_token
    for header, value in spec.headers.items():
        if header.lower() == "authorization" and value.lower().startswith("bearer "):
            bearer = value.partition(" ")[2].lstrip()
    variables = {bearer: TOKEN}

    def substitute(name: str, secret: str) -> str:
        if secret not in variables:
            stem = re.sub("[^A-Z0-9]+", "_", name.upper())
            stem = name if name.isupper() and name.isascii() and name.isidentifier() else f"MCP_{stem}"
            candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            variables[secret] = next(each for each in candidates if each not in variables.values())
        return spell(variables[secret])

    hidden = map_secrets(replace(spec, name="", placeholders=""), substitute)
    if not spec.placeholders:
        return hidden
    from coco_tui.config.placeholders import placeholders_to_variables

    return placeholders_to_variables(replace(hidden, placeholders=spec.placeholders), spell)


def variable_for(name: str, *, is_whole: bool) -> str:
    """`apiKey` gives API_KEY. For a secret inside a longer text, `url` gives URL_SECRET."""
    words = re.findall("[A-Z0-9]+", re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).upper())
    stem = "_".join(words if words and not words[0][0].isdigit() else ["MCP", *words])
    return stem if is_whole and words and stem not in _SHELLS_OWN else f"{stem}_SECRET"


def masks_to_variables(message: Json, spell: Callable[[str], str]) -> Json:
    """The message with `spell(VARIABLE)` for each mask. A variable is named after the mask's member."""
    uses = Counter[str]()

    def name_mask(stem: str) -> str:
        # Two secrets in one message, such as a source's and a target's password, are not the same one.
        uses[stem] += 1
        return spell(stem if uses[stem] == 1 else f"{stem}_{uses[stem]}")

    def walk(value: Json, name: str) -> Json:
        if isinstance(value, dict):
            return {key: walk(member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [walk(item, name) for item in value]
        if not isinstance(value, str) or MASK not in value:
            return value
        return re.sub(re.escape(MASK), lambda _: name_mask(variable_for(name, is_whole=value == MASK)), value)

    return walk(message, "")
