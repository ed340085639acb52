"""How one server's OAuth sign-in is done."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OAuthSettings:
    client_id: str = ""
    client_secret: str = ""
    scopes: str = ""
