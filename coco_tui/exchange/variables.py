"""Gives each secret of a server's settings the name of an environment variable."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from coco_tui.auth.detection import map_secrets
from coco_tui.server_spec import ServerSpec

TOKEN = "MCP_TOKEN"


def with_variables(spec: ServerSpec, spell: Callable[[str], str]) -> ServerSpec:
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
    from coco_tui.client.placeholders import spell_placeholders

    return spell_placeholders(replace(hidden, placeholders=spec.placeholders), spell)
