"""Defines and checks the OAuth settings of a server."""

from dataclasses import asdict, dataclass, field, replace
from typing import Literal
from urllib.parse import SplitResult, urlsplit

from coco_tui.errors import CocoError

# The parameters that Coco sets itself, with the option that chooses each, if there is one.
_OWN_PARAMETERS = {
    "scope": "--scope",
    "resource": "--resource",
    "client_id": "--client-id",
    "client_secret": "--client-secret-env",
    "redirect_uri": "--redirect-uri",
} | dict.fromkeys(
    "assertion client_assertion client_assertion_type code code_challenge code_challenge_method "
    "code_verifier device_code dpop_jkt grant_type refresh_token request_uri response_type state".split(),
    "",
)
FILE_FIELDS = ("private_key_file", "workload_token_file", "id_token_file")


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
    # Sign in by entering a code on another machine, with no redirect.
    device: bool = False
    # Bind tokens to a key, even if the server does not demand it.
    dpop: bool = False
    # Empty pushes the authorization request where the provider, or a pre-registered client, may need that.
    pushed_requests: Literal["", "always", "never"] = ""
    # Use S256 though the provider lists no PKCE method.
    assume_pkce: bool = False
    # Added to authorization and token requests.
    auth_params: dict[str, str] = field(default_factory=dict)
    # Holds the JWT that a platform gives its workload.
    workload_token_file: str = ""
    # The company's identity provider, and Coco's client there, for enterprise-managed authorization.
    idp_issuer: str = ""
    idp_client_id: str = ""
    idp_client_secret: str = ""
    # Holds an ID token from that provider, in place of a sign-in there.
    id_token_file: str = ""

    @property
    def is_unattended(self) -> bool:
        """Whether tokens are had with nobody signing in."""
        return self.client_credentials or bool(self.workload_token_file or self.id_token_file)

    def overridden_by(self, given: "OAuthSettings") -> "OAuthSettings":
        """Apply the fields that `given` sets. A different client inherits none of this one's credentials."""
        base = self
        if given.client_id not in ("", self.client_id) or given.client_metadata_url:
            base = replace(base, client_id="", client_secret="", private_key_file="")
            base = replace(base, client_metadata_url="", client_credentials=False)
        if given.client_secret or given.private_key_file:
            base = replace(base, client_secret="", private_key_file="")
        if given.redirect_uri or given.callback_port:
            base = replace(base, redirect_uri="", callback_port=0, device=False)
        if (
            given.idp_issuer not in ("", self.idp_issuer)
            or given.client_credentials
            or given.workload_token_file
        ):
            base = replace(base, idp_issuer="", idp_client_id="", idp_client_secret="", id_token_file="")
        if given.device or given.client_credentials or given.workload_token_file or given.idp_issuer:
            base = replace(base, client_credentials=False, workload_token_file="")
        if given.device or given.is_unattended:
            base = replace(base, device=False, id_token_file="")
        given = replace(given, auth_params=base.auth_params | given.auth_params)
        return replace(base, **{name: value for name, value in asdict(given).items() if value})

    def check(self, *, has_certificate: bool = False) -> None:
        """Refuse settings that cannot work, before anything is sent. A certificate can prove a client."""
        self._check_way_to_sign_in()
        self._check_auth_params()
        has_credential = bool(self.client_secret or self.private_key_file)
        if self.client_secret and self.private_key_file:
            raise CocoError("a client has either a secret or a private key", "Leave one out.")
        if self.client_credentials and not (self.client_id and (has_credential or has_certificate)):
            raise CocoError(
                "client credentials need a client id, and a secret or a private key",
                "Give --client-id, with --client-secret-env, --client-key or --cert.",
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

    def _check_way_to_sign_in(self) -> None:
        ways = {
            "--client-credentials": self.client_credentials,
            "--workload-token": self.workload_token_file,
            "--idp": self.idp_issuer,
            # The device flow can be the sign-in at the identity provider.
            "--device": self.device and (self.id_token_file or not self.idp_issuer),
        }
        if len(chosen := [option for option, is_given in ways.items() if is_given]) > 1:
            raise CocoError(
                "the settings name different ways to sign in", f"Keep only {' or '.join(chosen)}."
            )
        if self.idp_issuer or self.idp_client_id or self.idp_client_secret or self.id_token_file:
            if not (self.idp_issuer and self.idp_client_id and (self.client_id or self.client_metadata_url)):
                raise CocoError(
                    "enterprise-managed authorization needs an identity provider and two client ids",
                    "Give --idp and --idp-client-id, with --client-id or --client-metadata-url.",
                )
            _split("identity provider", self.idp_issuer)
        if self.pushed_requests not in ("", "always", "never"):
            raise CocoError(
                f"{self.pushed_requests!r} is no choice for pushed requests", "Use always or never."
            )

    def _check_auth_params(self) -> None:
        for name, value in self.auth_params.items():
            if not (name and isinstance(value, str) and (name + value).isprintable()):
                raise CocoError(
                    f"the OAuth parameter {name!r} is not usable", "Write NAME=VALUE, on one line."
                )
            if name in _OWN_PARAMETERS:
                option = _OWN_PARAMETERS[name]
                hint = f"Use {option}." if option else "Leave it out."
                raise CocoError(f"Coco sets the OAuth parameter {name} itself", hint)


def _split(what: str, url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_plain = url.isprintable() and not set(url) & set(" #{}")
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise CocoError(f"the {what} is not usable", "Write http(s)://HOST[:PORT]/PATH.")
