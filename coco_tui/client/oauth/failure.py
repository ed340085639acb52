"""The error that is raised when a token cannot be obtained."""

from coco_tui.client.failures import Failure, Step

LOGIN_HINT = "Run `coco-mcp --cli login` with this server's URL or server:NAME."


class OAuthFailure(Failure):
    """An OAuth error.

    `code` is the provider's `error`, and `needs_sign_in` says that a new sign-in may help.
    """

    def __init__(self, message: str, hint: str, code: str = "", *, needs_sign_in: bool = False) -> None:
        super().__init__(Step.AUTHORIZATION, message, hint)
        self.code = code
        self.needs_sign_in = needs_sign_in


def locked_keyring_error() -> OAuthFailure:
    return OAuthFailure(
        "the server needs credentials, and the OS keyring that may hold them is locked",
        "Unlock it and try again. If it holds none for this server, use `coco-mcp --cli login SOURCE`.",
    )
