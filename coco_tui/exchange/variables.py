"""Gives each secret of a server's settings the name of an environment variable."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from coco_tui.auth.detection import map_secrets
from coco_tui.server_spec import ServerSpec

TOKEN = "MCP_TOKEN"
_SHORTEST_REPEATED = 8


def with_variables(spec: ServerSpec, spell: Callable[[str], str]) -> ServerSpec:
    """The settings with `spell(VARIABLE)` for each secret. MCP_TOKEN is only ever the bearer token."""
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
    spelled = " ".join(map(spell, variables.values()))
    # A secret may be repeated where nothing marks it as one, such as in a URL's path.
    repeatable = [
        secret for secret in variables if len(secret) >= _SHORTEST_REPEATED and secret not in spelled
    ]

    def hide(text: str) -> str:
        for secret in sorted(repeatable, key=len, reverse=True):
            text = text.replace(secret, spell(variables[secret]))
        return text

    return replace(
        hidden,
        url=hide(hidden.url),
        command=tuple(map(hide, hidden.command)),
        env={name: hide(value) for name, value in hidden.env.items()},
        headers={name: hide(value) for name, value in hidden.headers.items()},
    )
