"""The error that is raised when a token cannot be obtained."""

from coco_tui.client.failures import Failure, Step


def login_hint(options: str = "") -> str:
    command = f"coco-mcp --cli login {options}".rstrip()
    return f"Run `{command}` with this server's URL or server:NAME."


LOGIN_HINT = login_hint()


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
        f"Unlock it and try again. If it holds none for this server, you need to sign in. {LOGIN_HINT}",
    )
