"""Holds the state that the server keeps while it runs."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ResourceUpdated, ServerEvent
from mcp.shared.subscriptions import event_to_notification
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

Json = dict[str, Any]
Context = ServerRequestContext[Any, Any]


def is_modern(ctx: Context) -> bool:
    return ctx.protocol_version in MODERN_PROTOCOL_VERSIONS


@dataclass
class LegacyClient:
    """A connected client of the handshake era, with its log level and subscriptions."""

    session: ServerSession
    log_level: str = "debug"
    subscriptions: set[str] = field(default_factory=set)


@dataclass
class State:
    """The clients, counters and switches that all handlers share."""

    bus: InMemorySubscriptionBus = field(default_factory=InMemorySubscriptionBus)
    peers: dict[int, LegacyClient] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    watches: dict[str, Json] = field(default_factory=dict)
    pollen_season: bool = False

    def peer(self, ctx: Context) -> LegacyClient:
        # The SDK makes a session object per request; only the handshake's parameters last.
        return self.peers.setdefault(id(ctx.session.client_params), LegacyClient(ctx.session))

    async def publish(self, event: ServerEvent) -> None:
        """Tell every interested client of a change, by the means of its era."""
        await self.bus.publish(event)
        for peer in list(self.peers.values()):
            if not isinstance(event, ResourceUpdated) or event.uri in peer.subscriptions:
                await peer.session.send_notification(event_to_notification(event, {}))
