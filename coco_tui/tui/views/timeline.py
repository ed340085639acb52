"""Shows a server's snapshots over time, and the pinned baselines."""

import asyncio
from collections.abc import Callable

from coco_tui.client.manager import ManagedServer
from coco_tui.contract.diff import diff
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.store.snapshots import ContractPeriod, Pin, checked_label
from coco_tui.tui.host import Host
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.changes import ChangesDetail
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.jsonvalue import as_text
from coco_tui.util.text import format_timestamp, plural


def _name(entry: ContractPeriod | Pin) -> str:
    return f"@{entry.label}" if isinstance(entry, Pin) else format_timestamp(entry.first_seen)


def _time(entry: ContractPeriod | Pin) -> float:
    return entry.at if isinstance(entry, Pin) else entry.last_seen


class TimelineDetail(ListDetail[ContractPeriod | Pin]):
    """Lists the snapshots and baselines, pins them, and compares any two."""

    title = "Timeline"
    lower_title = "Snapshot"

    def __init__(self, host: Host, server: ManagedServer, show: Callable[[Detail], None]) -> None:
        super().__init__()
        self._host = host
        self._server = server
        self._show = show
        self._store = host.store
        self._marked: ContractPeriod | Pin | None = None
        self._reload()

    def _reload(self) -> None:
        self._periods = self._store.snapshots.timeline(self._server.saved.id)
        self.fill([*self._periods, *self._store.snapshots.pins()], "Each connect records the contract here.")

    def heading(self) -> list[tuple[str, str]]:
        advice = (
            f"{key_for('mark')} on one, then on another, compares them. "
            f"{key_for('enter')} compares with the one before."
        )
        return [(advice, "muted")] if self.rows.count > 1 else []

    def draw(self, entry: ContractPeriod | Pin) -> Line:
        mark = ("◆ ", "accent") if entry == self._marked else ("  ", "text")
        if isinstance(entry, Pin):
            return [
                mark,
                (_name(entry), "key"),
                (f"  {entry.source}", "faint"),
                GAP,
                (f" {format_timestamp(entry.at)}", "faint"),
            ]
        digest = entry.digest.partition(":")[2][:8]
        return [
            mark,
            (_name(entry), "text"),
            (f"  {digest}", "muted"),
            GAP,
            (f" seen {entry.times:,}×", "faint"),
        ]

    def describe(self, entry: ContractPeriod | Pin) -> Branch:
        snapshot = self._store.snapshots.read(entry.document_id)
        info = snapshot.server_info
        facts = {
            "Server": f"{as_text(info.get('name'))} {as_text(info.get('version'))} · {snapshot.revision}",
            "Lists": ", ".join(
                plural(len(each), PRIMITIVES[kind].noun) for kind, each in snapshot.lists.items()
            ),
        }
        if isinstance(entry, ContractPeriod):
            facts |= {
                "Last seen": format_timestamp(entry.last_seen),
                "Asked as": entry.client.replace(",", ", "),
            }
        contract = Section(
            [("Contract", "strong")], payload_branch(snapshot.lists), Node(snapshot.lists), is_open=False
        )
        return SectionsBranch([Section([(_name(entry), "strong")], KeyValueBranch(facts)), contract])

    @disabled_reason("mark", "pin")
    def disabled_reason_mark(self) -> str:
        return "" if self.rows.selected else IRRELEVANT

    @action("mark")
    def action_mark(self) -> None:
        selected, marked = self.rows.selected, self._marked
        self._marked = None if marked else selected
        if marked and selected and marked != selected:
            # A baseline counts as the earlier side, even if it was pinned later.
            self._compare(
                *sorted((marked, selected), key=lambda each: (isinstance(each, ContractPeriod), _time(each)))
            )

    @disabled_reason("enter")
    def disabled_reason_enter(self) -> str:
        return "" if self._host.rows is self.rows and self.rows.selected else IRRELEVANT

    @action("enter")
    def action_enter(self) -> None:
        entry = self.rows.selected
        if isinstance(entry, Pin) and self._periods:
            self._compare(entry, self._periods[0])
        elif isinstance(entry, ContractPeriod) and entry is not self._periods[-1]:
            self._compare(self._periods[self._periods.index(entry) + 1], entry)
        else:
            self._host.say("There is nothing earlier to compare it with", "warning")

    def _compare(self, before: ContractPeriod | Pin, after: ContractPeriod | Pin) -> None:
        async def compare() -> None:
            read = self._store.snapshots.read
            sides = await asyncio.to_thread(lambda: (read(before.document_id), read(after.document_id)))
            found = await asyncio.to_thread(diff, *sides)
            self._show(
                ChangesDetail(self._host, self._server, found, sides, f"{_name(before)} → {_name(after)}")
            )

        self._host.spawn(compare())

    @action("pin")
    def action_pin(self) -> None:
        entry, snapshots = self.rows.selected, self._store.snapshots
        if entry is None:
            return

        async def pin(label: str) -> None:
            await self._store.write(
                snapshots.pin, label, snapshots.read(entry.document_id), self._server.name
            )
            self._reload()
            self._host.say(
                f"Pinned as @{label}. `coco-mcp --cli diff @{label} SOURCE` compares with it.", "ok"
            )

        def name(answer: str) -> None:
            label = checked_label(answer.strip())
            if any(each.label == label for each in snapshots.pins()):
                self._host.confirm(
                    "Replace the baseline?",
                    f"@{label} exists.",
                    "Replace it",
                    lambda: self._host.spawn(pin(label)),
                )
            else:
                self._host.spawn(pin(label))

        self._host.ask("Pin as a baseline", "Its label, such as v1.2:", name)

    @disabled_reason("delete_entry")
    def disabled_reason_delete_entry(self) -> str:
        return "" if isinstance(self.rows.selected, Pin) else IRRELEVANT

    @action("delete_entry")
    def action_delete_entry(self) -> None:
        async def unpin(label: str) -> None:
            await self._store.write(self._store.snapshots.unpin, label)
            self._marked = None
            self._reload()

        if isinstance(pin := self.rows.selected, Pin):
            self._host.confirm(
                "Remove the baseline?", _name(pin), "Remove it", lambda: self._host.spawn(unpin(pin.label))
            )
