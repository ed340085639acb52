"""The interfaces between the HTTP transports, a source of tokens and a front end's sign-in prompt."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from coco_tui.config.server_spec import ServerSettings

if TYPE_CHECKING:
    import httpx2


class Authorizer(Protocol):
    """Supplies access tokens and reacts when the server refuses one."""

    async def token(self) -> str:
        """Return the access token for the next request, or "" to send none."""

    def credentials(self, token: str, method: str, url: "httpx2.URL") -> dict[str, str]:
        """Return the headers that present `token` on one request."""

    def adopt_nonce(self, response: "httpx2.Response") -> bool:
        """Keep a response's DPoP nonce. Return whether the request was refused for lack of it."""

    async def answer_challenge(self, response: "httpx2.Response", token: str, attempt: int) -> bool:
        """React to a refusal of `token`. True sends the request again; `attempt` counts from 0."""


class SignInPage(NamedTuple):
    """The address at which the user signs in to `server`."""

    server: str
    url: str
    redirect_uri: str
    scopes: tuple[str, ...] = ()
    # For how many seconds the address can be opened, or zero if it does not expire.
    lifetime: float = 0
    has_device_flow: bool = False
    # What was wrong with the previous paste, if there was one.
    problem: str = ""


class DeviceCode(NamedTuple):
    """The code that the user enters at `url` within `lifetime` seconds."""

    server: str
    url: str
    user_code: str
    # The address with the code filled in, or else `url`.
    complete_url: str
    lifetime: float


class DeviceFlowChosen(Exception):
    """The user would rather enter a code than follow a redirect."""


class SignInPrompt(Protocol):
    """Leads the user through a sign-in. Each method raises a CocoError if the user gives up."""

    async def obtain_redirect(self, page: SignInPage) -> str:
        """Show the page's address, and give the address that the user pastes back.

        Cancelled when the loopback callback arrives first. It may raise DeviceFlowChosen.
        """

    async def show_device_code(self, code: DeviceCode) -> None:
        """Show the code until this is cancelled."""


def has_own_token(spec: ServerSettings) -> bool:
    """Return whether the user gave a token, in which case OAuth is never used."""
    return bool(spec.bearer_token) or any(name.lower() == "authorization" for name in spec.headers)
