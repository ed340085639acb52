"""Leads from recorded calls to a saved test: its name, a second run, and its file."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from coco_tui.collections import file_format
from coco_tui.collections.saved_calls import names_of
from coco_tui.store.collections import Collection, numbered
from coco_tui.tui.dialogs.saving import offer_file
from coco_tui.tui.host import Host
from coco_tui.tui.system.save_files import safe_name
from coco_tui.tui.toolkit.dialogs.basic import Menu, MenuItem
from coco_tui.util.text import clip, plural

if TYPE_CHECKING:
    from coco_tui.tui.views.collection_run import CollectionRun

_MOST_SERVERS = 9
_LONGEST_NAMES = 80


def ask_for_test(
    host: Host,
    suggestion: str,
    make: Callable[[str], Collection],
    runs: Callable[[str], "dict[str, CollectionRun]"],
    on_saved: Callable[[str], object] = lambda _name: None,
) -> None:
    """Ask for a name, and save what `make` gives in a thread. `runs` gives a run for each server's label."""
    store = host.store
    taken = store.collections.sizes()

    async def save(name: str) -> None:
        made = await asyncio.to_thread(make, name)
        await store.write(store.collections.put, made)
        on_saved(name)
        _offer_second_run(host, made, runs(name))

    def choose(answer: str) -> None:
        store.collections.check_new_name(answer.strip())
        host.spawn(save(answer.strip()))

    free = next(name for name in numbered(suggestion) if name not in taken)
    host.ask("Make a test", "Its name:", choose, free)


def _offer_second_run(host: Host, made: Collection, runs: "dict[str, CollectionRun]") -> None:
    captured = [name for call in made.calls for name in call.capture]
    needed = [name for name in names_of(made.calls).secrets if name not in captured]
    facts = f"Saved {plural(len(made.calls), 'call')}"
    facts += f", capturing {clip(', '.join(captured), _LONGEST_NAMES)}." if captured else "."
    facts += f" Elsewhere it needs the variables {clip(', '.join(needed), _LONGEST_NAMES)}." if needed else ""

    def offer(news: str) -> None:
        offer_test_file(host, made.name, news)

    def item(key: str, label: str, run: "CollectionRun") -> MenuItem:
        return MenuItem(key, f"Run it again on {label}", lambda: run.find_varying(offer))

    if not runs:
        offer(facts)
        return
    keys = "r" if len(runs) == 1 else map(str, range(1, _MOST_SERVERS + 1))
    items = [item(key, *each) for key, each in zip(keys, runs.items(), strict=False)]
    items.append(MenuItem("s", "Skip, and compare every value", lambda: offer("")))
    question = f"{facts} A second run finds the values that vary, such as times, and ignores them."
    host.open(Menu(host, made.name, items, question))


def offer_test_file(host: Host, name: str, news: str = "") -> None:
    """Offer a collection as a file, under a name by which pytest finds it."""
    stem = safe_name(name).removeprefix("test_")
    collection = host.store.collections.get(name)
    offer_file(host, f"test_{stem}.coco.json", lambda: [file_format.to_bytes(collection)], news)
