"""Asks which collection a call goes into, and which file to import as one."""

import os
from collections.abc import Callable
from pathlib import Path

from coco_tui.api.capture_flows import read_collection
from coco_tui.collections import saved_calls
from coco_tui.collections.saved_calls import add_recorded
from coco_tui.tui.host import Host
from coco_tui.util.text import plural


def ask_for_collection(host: Host, call_id: int, then: Callable[[], object]) -> None:
    store = host.store
    names = list(store.collections.sizes())

    async def add(collection: str, name: str) -> None:
        saved = await store.write(add_recorded, store, collection, call_id, name.strip())
        host.say(f"Added {saved.name} to {collection}", "ok")
        then()

    def name_the_call(collection: str) -> None:
        question = "A name for this call. Left empty, it takes its tool's."
        host.ask(f"Add to {collection}", question, lambda name: host.spawn(add(collection.strip(), name)))

    def choose(index: int) -> None:
        if index < len(names):
            name_the_call(names[index])
        else:
            host.ask("New collection", "Its name:", name_the_call)

    if names:
        host.pick("Add to a collection", [*names, "New collection…"], choose)
    else:
        choose(0)


def import_collection(host: Host, then: Callable[[str], object]) -> None:
    store = host.store

    def read(answer: str) -> None:
        found = read_collection(Path(os.path.expanduser(answer.strip())))

        async def save() -> None:
            variables = await store.write(saved_calls.import_collection, store, found, replace=True)
            advice = f". Its secrets became variables: export {', '.join(variables)}" if variables else ""
            host.say(f"Imported {found.name}, {plural(len(found.calls), 'call')}{advice}", "ok")
            then(found.name)

        if found.name in store.collections.sizes():
            host.confirm(
                "Replace the collection?", f"{found.name} exists.", "Replace it", lambda: host.spawn(save())
            )
        else:
            host.spawn(save())

    host.ask("Import a collection", f"Its file. A relative path starts at {os.getcwd()}.", read)
