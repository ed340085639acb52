"""What the HTTP transports need from a source of tokens."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import httpx2


class Authorizer(Protocol):
    async def token(self) -> str:
        """The access token for the next request, or "" to send none."""

    async def answer_challenge(self, response: "httpx2.Response", token: str, attempt: int) -> bool:
        """React to a 401 or 403 given to `token`. True sends the request again; `attempt` counts from 0."""
