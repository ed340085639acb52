"""Defines and checks the OAuth settings of a server."""

from dataclasses import asdict, dataclass, replace
from typing import Literal
from urllib.parse import SplitResult, urlsplit

from coco_tui.errors import CocoError


@dataclass(frozen=True)
class OAuthSettings:
    """A server's OAuth settings. With every field empty, Coco discovers the provider and registers."""

    client_id: str = ""
    client_secret: str = ""
    # A PEM key that signs `private_key_jwt` assertions, in place of a secret.
    private_key_file: str = ""
    # The address of a client ID metadata document.
    client_metadata_url: str = ""
    # Get tokens as the client itself, with nobody signing in.
    client_credentials: bool = False
    # Separated by spaces.
    scopes: str = ""
    # The authorization server to use, whatever the MCP server lists.
    issuer: str = ""
    redirect_uri: str = ""
    # Zero takes any free port.
    callback_port: int = 0
    resource: str = ""
    omit_resource: Literal["", "refresh", "always"] = ""

    def overridden_by(self, given: "OAuthSettings") -> "OAuthSettings":
        """Apply the fields that `given` sets. A different client inherits none of this one's credentials."""
        base = self
        if given.client_id not in ("", self.client_id) or given.client_metadata_url:
            base = replace(base, client_id="", client_secret="", private_key_file="")
            base = replace(base, client_metadata_url="", client_credentials=False)
        if given.client_secret or given.private_key_file:
            base = replace(base, client_secret="", private_key_file="")
        if given.redirect_uri or given.callback_port:
            base = replace(base, redirect_uri="", callback_port=0)
        return replace(base, **{name: value for name, value in asdict(given).items() if value})

    def check(self) -> None:
        """Refuse settings that cannot work, before anything is sent."""
        has_credential = bool(self.client_secret or self.private_key_file)
        if self.client_secret and self.private_key_file:
            raise CocoError("a client has either a secret or a private key", "Leave one out.")
        if self.client_credentials and not (self.client_id and has_credential):
            raise CocoError(
                "client credentials need a client id, and a secret or a private key",
                "Give --client-id, with --client-secret-env or --client-key.",
            )
        if has_credential and not (self.client_id or (self.private_key_file and self.client_metadata_url)):
            raise CocoError("a client's secret or key needs its client id", "Give --client-id.")
        if self.client_metadata_url:
            parts = _split("client ID metadata URL", self.client_metadata_url)
            if parts.scheme != "https" or parts.path in ("", "/"):
                raise CocoError("the client ID metadata URL is not usable", "Write https://HOST/PATH.")
        if self.issuer:
            _split("issuer", self.issuer)
        if not 0 <= self.callback_port <= 65535:
            raise CocoError("the callback port must lie between 1 and 65535")
        port = _split("redirect URI", self.redirect_uri).port if self.redirect_uri else None
        if port and self.callback_port not in (0, port):
            raise CocoError("the redirect URI and the callback port name different ports", "Leave one out.")
        if "#" in self.resource or " " in self.resource:
            raise CocoError("the resource must be a URI with no space and no #fragment")


def _split(what: str, url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_plain = url.isprintable() and not set(url) & set(" #{}")
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise CocoError(f"the {what} is not usable", "Write http(s)://HOST[:PORT]/PATH.")
