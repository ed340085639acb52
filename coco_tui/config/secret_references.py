"""Swaps the secrets in settings for numbered references, the form in which they are stored and edited."""

import re

from coco_tui.config.secret_detection import map_secrets
from coco_tui.config.server_spec import MaskedSpec, ServerSpec
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import dumps

_REFERENCE = re.compile("‹secret:([1-9][0-9]{0,5})›")


def extract_secrets(spec: ServerSpec) -> tuple[ServerSpec, list[str]]:
    """Return the settings with a reference in place of each secret, and the secrets in order."""
    if has_secret_references(spec):
        raise CocoError("‹secret:N› is how Coco marks a stored secret", "Put the value in its place.")
    secrets: list[str] = []

    def replace(_name: str, secret: str) -> str:
        secrets.append(secret)
        return f"‹secret:{len(secrets)}›"

    return map_secrets(spec, replace), secrets


def has_secret_references(spec: ServerSpec) -> bool:
    return bool(_REFERENCE.search(dumps(spec.to_json())))


def restore_secrets(stored_spec: ServerSpec, secrets: list[str]) -> ServerSpec:
    """Replace each reference with its secret."""

    def secret(match: re.Match[str]) -> str:
        if int(match[1]) > len(secrets):
            raise CocoError(f"{match[0]} stands for no stored secret", "Type the secret in its place.")
        return secrets[int(match[1]) - 1]

    return stored_spec.map_text(lambda text: _REFERENCE.sub(secret, text))


def mask_references(stored_spec: ServerSpec) -> MaskedSpec:
    """Replace each reference with a mask."""
    return MaskedSpec(**vars(stored_spec.map_text(lambda text: _REFERENCE.sub(MASK, text))))
