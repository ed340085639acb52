"""The error that is raised when a token cannot be obtained."""

from coco_tui.client.failures import Failure, Step


class OAuthFailure(Failure):
    """An OAuth error.

    `code` is the provider's `error`, and `needs_sign_in` says that a new sign-in may help.
    """

    def __init__(self, message: str, hint: str, code: str = "", *, needs_sign_in: bool = False) -> None:
        super().__init__(Step.AUTHORIZATION, message, hint)
        self.code = code
        self.needs_sign_in = needs_sign_in
