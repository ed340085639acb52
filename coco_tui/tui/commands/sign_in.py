"""Handles the actions that sign in to a server and out of it."""

from coco_tui.client.failures import Step
from coco_tui.client.manager import ManagedServer
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label


def http_disabled_reason(server: ManagedServer) -> str:
    return "" if server.spec.url else "This is for HTTP servers"


class SignInCommands:
    """The sign-in actions of one server."""

    def __init__(self, host: Host, server: ManagedServer) -> None:
        self._host = host
        self._server = server

    def ask_for_placeholders(self) -> None:
        """If connecting failed because placeholders had no values, ask for each, keep them and try again."""
        from coco_tui.client.placeholders import UnresolvedPlaceholders
        from coco_tui.tui.toolkit.dialogs.basic import InputDialog

        host, server = self._host, self._server
        if not isinstance(server.failure, UnresolvedPlaceholders):
            return
        waiting = list(server.failure.missing)
        given: dict[str, str] = {}

        async def keep_and_connect() -> None:
            # An empty answer may be a slip, so it lasts only for this run, as does one that cannot be stored.
            server.inputs.update(given)
            try:
                if kept := {key: answer for key, answer in given.items() if answer}:
                    await host.manager.update(server, answers=(await server.reveal()).answers | kept)
                for key in kept:
                    del server.inputs[key]
            finally:
                server.start()

        def ask_next() -> None:
            if not waiting:
                host.spawn(keep_and_connect())
                return
            missing = waiting.pop(0)

            def take(answer: str) -> None:
                given[missing.key] = answer
                ask_next()

            question = (
                f"{missing.prompt}\nIt is kept as a secret, and the settings can change it. "
                f"{missing.variable} in the environment overrides it."
            )
            dialog = InputDialog(
                host, f"{server.label} needs a value", question, take, hidden=missing.is_secret
            )
            host.open(dialog, is_unasked=True)

        ask_next()

    @disabled_reason("authorize", "forget_credentials", "copy_token")
    def disabled_reason_authorize(self) -> str:
        return http_disabled_reason(self._server)

    @footer_label("authorize")
    def label_authorize(self) -> str:
        failure = self._server.failure
        return "Sign in" if failure and failure.step is Step.AUTHORIZATION else ""

    @action("authorize")
    def action_authorize(self) -> None:
        host, server = self._host, self._server

        async def authorize() -> None:
            if (await server.reveal()).bearer_token:
                raise CocoError("This server has a bearer token", "Clear it in the settings to use OAuth.")
            sign_in_status = await server.account.login()
            if server.spec.oauth is None:
                await host.manager.update(server, oauth=OAuthSettings())
            host.say(f"Signed in: {sign_in_status}", "ok")
            if not server.is_connected:
                server.start()

        host.say("Looking for the authorization server…")
        host.spawn(authorize())

    @action("forget_credentials")
    def action_forget_credentials(self) -> None:
        host, server = self._host, self._server

        async def forget() -> None:
            await server.reveal()
            await server.stop()
            forgotten = [await server.account.logout()]
            if server.spec.bearer_token:
                await host.manager.update(server, bearer_token="")
                forgotten.append("the bearer token")
            host.say(
                f"Forgot {' and '.join(filter(None, forgotten))}" if any(forgotten) else "Nothing was stored",
                "ok",
            )

        question = f"The tokens and the registration of {server.label} will be gone, and it disconnects."
        host.confirm("Forget the credentials?", question, "Forget them", lambda: host.spawn(forget()))

    @action("copy_token")
    def action_copy_token(self) -> None:
        from coco_tui.tui.system.clipboard import copy

        async def fetch() -> None:
            token = (await self._server.reveal()).bearer_token or await self._server.account.access_token()
            if not token:
                raise CocoError("This server has no token")
            copy(self._host, token, "the real bearer token")

        self._host.spawn(fetch())
