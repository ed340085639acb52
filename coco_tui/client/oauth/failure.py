"""What can go wrong while getting a token."""

from coco_tui.client.failures import Failure, Step


class OAuthFailure(Failure):
    """`code` is the provider's `error`. With `needs_sign_in`, a new sign-in is likely to help."""

    def __init__(self, message: str, hint: str, code: str = "", *, needs_sign_in: bool = False) -> None:
        super().__init__(Step.AUTHORIZATION, message, hint)
        self.code = code
        self.needs_sign_in = needs_sign_in
