"""Makes a test of the calls in a capture."""

from pathlib import Path

from coco_tui.capture.replay_script import read_script
from coco_tui.client.calls import OPERATIONS
from coco_tui.client.secret_variables import VariableNames, masks_to_variables
from coco_tui.collections import file_format
from coco_tui.collections.recorded_flows import RecordedCall, make_flow
from coco_tui.collections.variables import literal
from coco_tui.config.setting_syntax import is_url
from coco_tui.errors import CocoError
from coco_tui.store.collections import Collection
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.wire.logfile import LogFile, is_capture
from coco_tui.wire.records import parse


def read_collection(path: Path) -> Collection:
    """Read a collection file, or make a collection of a capture."""
    return flow_from_capture(path) if is_capture(path) else file_format.read(path)


def flow_from_capture(path: Path) -> Collection:
    """Return the capture's answered calls, reads and prompts as a flow, on the server that it recorded."""
    server = _recorded_server(path)
    recorded = [
        RecordedCall(step.call, step.reply, server, step.answers or None)
        for step in read_script(path).steps
        if step.call.method in OPERATIONS and step.call.name and step.reply
    ]
    if not recorded:
        raise CocoError(f"{path} has no answered call, read or prompt", "Record a client that makes one.")
    return make_flow(path.name.partition(".")[0] or "capture", recorded)


def _recorded_server(path: Path) -> JsonObject:
    for lines, _ in LogFile(path):
        for record in (parse(line) for line in lines if b'"connect"' in line):
            target = record.meta.get("target", "") if record.event == "connect" else ""
            if target and not target.startswith("session:"):
                server = literal({"source": target if is_url(target) else f"stdio:{target}"})
                return dict(masks_to_variables(server, lambda name: f"${{{name}}}", VariableNames()))
    return {}
