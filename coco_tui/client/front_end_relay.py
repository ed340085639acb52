"""Connects servers to a front end that starts after them."""

import asyncio
from collections.abc import Callable, Collection
from typing import Protocol

from coco_tui.client.authorizer import DeviceCode, SignInPage, SignInPrompt
from coco_tui.client.connection import Connection, ConnectionEvent
from coco_tui.client.responder import Responder, RootsChooser
from coco_tui.util.jsonvalue import JsonObject

OnChange = Callable[[Connection, ConnectionEvent, str], None]


class User(Responder, RootsChooser, SignInPrompt, Protocol):
    """Answers a server's requests, and signs in."""


class FrontEndRelay:
    """Passes on events and questions. Before `attach`, questions wait and events are dropped."""

    _user: User

    def __init__(self) -> None:
        self._attached = asyncio.Event()

    def attach(self, user: User, on_change: OnChange) -> None:
        self._user, self._on_change = user, on_change
        self._attached.set()

    def on_change(self, connection: Connection, event: ConnectionEvent, text: str) -> None:
        if self._attached.is_set():
            self._on_change(connection, event, text)

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        await self._attached.wait()
        return await self._user.answer(server, method, params)

    async def choose_roots(self, server: str, params: JsonObject, roots: Collection[str]) -> Collection[str]:
        return await self._user.choose_roots(server, params, roots) if self._attached.is_set() else roots

    async def obtain_redirect(self, page: SignInPage) -> str:
        await self._attached.wait()
        return await self._user.obtain_redirect(page)

    async def show_device_code(self, code: DeviceCode) -> None:
        await self._attached.wait()
        await self._user.show_device_code(code)
