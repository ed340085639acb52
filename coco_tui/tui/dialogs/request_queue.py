"""Queues the questions that servers ask the user."""

import asyncio
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from coco_tui.client.authorizer import DeviceCode, DeviceFlowChosen, SignInPage
from coco_tui.client.calls import Outcome
from coco_tui.client.manager import ManagedServer
from coco_tui.client.responder import SAMPLING
from coco_tui.protocol.frames import URL_ELICITATION_REQUIRED
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object

if TYPE_CHECKING:
    from coco_tui.tui.dialogs.server_requests import RequestDialog, ServerRequestDialog


class RequestQueue:
    """Shows the elicitation, sampling and sign-in requests of all servers, one dialog at a time."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.waiting: list[RequestDialog] = []
        # The user put the first one aside, to look at something else.
        self.is_postponed = False
        # For each server, its saved roots and those that the user always gives in their place.
        self._standing_roots: dict[str, tuple[Collection[str], Collection[str]]] = {}

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        from coco_tui.tui.dialogs import server_requests

        if method == SAMPLING:
            kind: type[server_requests.ServerRequestDialog] = server_requests.SamplingDialog
        else:
            kind = server_requests.UrlDialog if params.get("mode") == "url" else server_requests.FormDialog
        result: JsonObject = await self._ask(server, kind(self._host, self._label(server), params))
        return result

    async def choose_roots(self, server: str, params: JsonObject, roots: Collection[str]) -> Collection[str]:
        """Ask the user only during a call. At other times, such as each start, give the saved roots."""
        saved, chosen = self._standing_roots.get(server, (None, ()))
        if saved == roots:
            return chosen
        if not ((asker := self._named(server)) and asker.is_calling):
            return roots
        from coco_tui.tui.dialogs.roots import RootsDialog

        dialog = RootsDialog(self._host, asker.label, params, roots)
        chosen = tuple(await self._ask(server, dialog))
        if dialog.is_standing:
            self._standing_roots[server] = roots, chosen
        return chosen

    async def _ask(self, server: str, dialog: "ServerRequestDialog") -> Any:
        asker = self._named(server)
        dialog.is_modern = bool(asker and asker.is_modern)
        return await self._wait_for(dialog)

    def offer_required_pages(self, server: ManagedServer, outcome: Outcome) -> None:
        """Offer the pages that a 2025-11-25 server wants the user to visit before it takes a call."""
        error = as_object(as_object(outcome.reply).get("error"))
        pages = as_list(as_object(error.get("data")).get("elicitations"))

        async def offer() -> None:
            from coco_tui.tui.dialogs.server_requests import UrlDialog

            for page in pages:
                answer = await self._wait_for(UrlDialog(self._host, server.label, as_object(page)))
                if answer["action"] != "accept":
                    return
            self._host.say(f"{key_for('run')} sends the request again")

        if pages and error.get("code") == URL_ELICITATION_REQUIRED:
            self._host.spawn(offer())

    async def obtain_redirect(self, page: SignInPage) -> str:
        from coco_tui.tui.dialogs.sign_in import SignInDialog

        answer = await self._wait_for(SignInDialog(self._host, self._label(page.server), page))
        if isinstance(answer, DeviceFlowChosen):
            raise answer
        return str(answer)

    async def show_device_code(self, code: DeviceCode) -> None:
        from coco_tui.tui.dialogs.sign_in import DeviceCodeDialog

        await self._wait_for(DeviceCodeDialog(self._host, self._label(code.server), code))

    def _label(self, name: str) -> str:
        return server.label if (server := self._named(name)) else name

    def _named(self, name: str) -> ManagedServer | None:
        return next((server for server in self._host.servers if server.name == name), None)

    async def _wait_for(self, dialog: "RequestDialog") -> Any:
        dialog.queue = self
        self.waiting.append(dialog)
        self.present()
        try:
            return await asyncio.shield(dialog.answer)
        finally:
            self.waiting.remove(dialog)
            self.is_postponed = self.is_postponed and bool(self.waiting)
            dialog.close()
            self._host.repaint_soon()

    def present(self) -> None:
        unanswered = next((dialog for dialog in self.waiting if not dialog.answer.done()), None)
        if unanswered and not self._host.dialogs and not self.is_postponed:
            self._host.open(unanswered, is_unasked=True)

    def __len__(self) -> int:
        return len(self.waiting)

    def banner(self) -> Line | None:
        if not (self.waiting and self.is_postponed):
            return None
        others = f", with {len(self.waiting) - 1} more waiting" if len(self.waiting) > 1 else ""
        text = f" ▲ {self.waiting[0].server} is waiting for your answer{others}. "
        return [(text, "warning", "answer"), (f"{key_for('answer')} opens it", "muted", "answer")]

    @disabled_reason("answer")
    def disabled_reason_answer(self) -> str:
        return "" if self.waiting else IRRELEVANT

    @action("answer")
    def action_answer(self) -> None:
        self.is_postponed = False
        self.present()
