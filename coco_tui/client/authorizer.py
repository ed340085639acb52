"""The interfaces between the HTTP transports, a source of tokens and a front end's sign-in prompt."""

from typing import TYPE_CHECKING, Protocol

from coco_tui.config.server_spec import ServerSettings

if TYPE_CHECKING:
    import httpx2


class Authorizer(Protocol):
    """Supplies access tokens and reacts when the server refuses one."""

    async def token(self) -> str:
        """Return the access token for the next request, or "" to send none."""

    async def answer_challenge(self, response: "httpx2.Response", token: str, attempt: int) -> bool:
        """React to a 401 or 403 given to `token`. True sends the request again; `attempt` counts from 0."""


class SignInPrompt(Protocol):
    """Shows the user a sign-in URL and takes the address that they paste back."""

    async def obtain_redirect(self, server: str, url: str, redirect_uri: str, problem: str) -> str:
        """Show the sign-in `url`, and give the address that the user pastes back.

        Cancelled when the loopback callback arrives first. `problem` says what was wrong with the
        previous paste, if there was one. Raises a CocoError if the user gives up.
        """


def has_own_token(spec: ServerSettings) -> bool:
    """Return whether the user gave a token, in which case OAuth is never used."""
    return bool(spec.bearer_token) or any(name.lower() == "authorization" for name in spec.headers)
