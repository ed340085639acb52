"""Signing in to a server, and out of it."""

from typing import TYPE_CHECKING

from coco_tui.client.failures import Step
from coco_tui.client.manager import ManagedServer
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp


def http_disabled_reason(server: ManagedServer) -> str:
    return "" if server.spec.url else "This is for HTTP servers"


class SignInCommands:
    def __init__(self, app: "CocoApp", server: ManagedServer) -> None:
        self._app = app
        self._server = server

    def ask_for_placeholders(self) -> None:
        """If the connect failed for want of an imported server's values, ask for each and try again."""
        from coco_tui.config.placeholders import UnresolvedPlaceholders
        from coco_tui.tui.toolkit.dialogs.basic import InputDialog

        app, server = self._app, self._server
        if not isinstance(server.failure, UnresolvedPlaceholders):
            return
        waiting = list(server.failure.missing)

        def ask_next() -> None:
            if not waiting:
                server.start()
                return
            missing = waiting.pop(0)

            def take(answer: str) -> None:
                server.inputs[missing.key] = answer
                ask_next()

            question = (
                f"{missing.prompt}\nIt is kept until Coco quits. "
                f"Setting {missing.variable} saves the question."
            )
            dialog = InputDialog(
                app, f"{server.label} needs a value", question, take, hidden=missing.is_secret
            )
            app.open(dialog, is_unasked=True)

        ask_next()

    @disabled_reason("authorize", "forget_credentials", "copy_token")
    def disabled_reason_authorize(self) -> str:
        return http_disabled_reason(self._server)

    @footer_label("authorize")
    def label_authorize(self) -> str:
        failure = self._server.failure
        return "Authorize" if failure and failure.step is Step.AUTHORIZATION else ""

    @action("authorize")
    def action_authorize(self) -> None:
        app, server = self._app, self._server

        async def authorize() -> None:
            if (await server.reveal()).bearer_token:
                raise CocoError("This server has a bearer token", "Clear it in the settings to use OAuth.")
            standing = await server.account.login()
            if server.spec.oauth is None:
                await app.manager.update(server, oauth=OAuthSettings())
            app.say(f"Signed in: {standing}", "ok")
            if not server.is_connected:
                server.start()

        app.say("Looking for the authorization server…")
        app.spawn(authorize())

    @action("forget_credentials")
    def action_forget_credentials(self) -> None:
        app, server = self._app, self._server

        async def forget() -> None:
            await server.reveal()
            await server.stop()
            forgotten = [await server.account.logout()]
            if server.spec.bearer_token:
                await app.manager.update(server, bearer_token="")
                forgotten.append("the bearer token")
            app.say(
                f"Forgot {' and '.join(filter(None, forgotten))}" if any(forgotten) else "Nothing was stored",
                "ok",
            )

        question = f"The tokens and the registration of {server.label} will be gone, and it disconnects."
        app.confirm("Forget the credentials?", question, "Forget them", lambda: app.spawn(forget()))

    @action("copy_token")
    def action_copy_token(self) -> None:
        from coco_tui.tui.clipboard import copy

        async def fetch() -> None:
            token = (await self._server.reveal()).bearer_token or await self._server.account.access_token()
            if not token:
                raise CocoError("This server has no token")
            copy(self._app, token, "the real bearer token")

        self._app.spawn(fetch())
