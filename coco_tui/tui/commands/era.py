"""Reconnects a server in the other protocol era, where it may offer other things."""

import asyncio
from dataclasses import replace

from coco_tui.client.manager import ManagedServer
from coco_tui.protocol import revisions
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action, disabled_reason
from coco_tui.tui.toolkit.keys import key_for


def other_era_note(server: ManagedServer) -> str:
    """Say where an extension's tab may be, or nothing where Coco is in the modern era or cannot switch."""
    if _disabled_reason(server) or server.is_modern:
        return ""
    return f"Only the modern era has this; {key_for('switch_era')} tries it"


def _disabled_reason(server: ManagedServer) -> str:
    if not server.is_connected:
        return "Connect to use this"
    if server.attachment:
        return "A session keeps the era that it was started in"
    return "HTTP+SSE has only one era" if server.live.channel.transport.kind == "sse" else ""


class EraCommands:
    """Switches one server's era. The setting is stored only once the server has answered in it."""

    def __init__(self, host: Host, server: ManagedServer) -> None:
        self._host = host
        self._server = server

    @disabled_reason("switch_era")
    def disabled_reason_switch_era(self) -> str:
        return _disabled_reason(self._server)

    @action("switch_era")
    def action_switch_era(self) -> None:
        self._host.spawn(self._switch("legacy" if self._server.is_modern else "modern"))

    async def _switch(self, protocol: str) -> None:
        server = self._server
        before = await server.reveal()
        server.use(trial := replace(before, protocol=protocol))
        await asyncio.wait([connecting := server.start()])
        if server.is_connected and not connecting.cancelled():
            await self._host.manager.update(server, protocol=protocol)
            revision = server.live.handshake_result.revision
            self._host.say(f"Connected in {revision} {revisions.era(revision)}, now and from now on", "ok")
        elif server.spec is trial:
            server.use(before)
            if server.failure and not connecting.cancelled():
                self._host.say(f"Back from the {protocol} era: {server.failure.message}", "warning")
                server.start()
