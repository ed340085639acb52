"""What the HTTP transports need from a source of tokens, and what that source needs from a face."""

from typing import TYPE_CHECKING, Protocol

from coco_tui.config.server_spec import ServerSpec

if TYPE_CHECKING:
    import httpx2


class Authorizer(Protocol):
    async def token(self) -> str:
        """The access token for the next request, or "" to send none."""

    async def answer_challenge(self, response: "httpx2.Response", token: str, attempt: int) -> bool:
        """React to a 401 or 403 given to `token`. True sends the request again; `attempt` counts from 0."""


class SignIn(Protocol):
    async def obtain_redirect(self, server: str, url: str, redirect_uri: str, problem: str) -> str:
        """Show the sign-in `url`, and give the address that the user pastes back.

        Cancelled when the loopback callback arrives first. `problem` says what was wrong with the
        previous paste, if there was one. Raises a CocoError if the user gives up.
        """


def has_own_token(spec: ServerSpec) -> bool:
    """A token that the user gave is the one to be tested, so OAuth never stands in for it."""
    return bool(spec.bearer_token) or any(name.lower() == "authorization" for name in spec.headers)
