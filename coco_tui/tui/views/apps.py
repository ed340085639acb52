"""Shows an MCP App's resource: what it asks of its host, its faults and its HTML."""

from coco_tui.client.apps import app_in
from coco_tui.client.calls import Outcome
from coco_tui.client.connection import Connection
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch, ParagraphsBranch, TextBranch
from coco_tui.util.text import as_sentence


def app_branch(connection: Connection, outcome: Outcome) -> Branch | None:
    app = app_in(connection, outcome)
    if app.html is None:
        return None
    html = Node(app.html, uri=outcome.call.name or "")
    findings = ParagraphsBranch([(f"▲ {as_sentence(each.fact)}", "warning") for each in app.faults])
    return SectionsBranch(
        [
            Section(
                [("App", "strong"), (f" {key_for('save_value')} saves its HTML", "muted")],
                KeyValueBranch(app.facts()),
                html,
            ),
            *([Section([("Lint", "strong")], findings)] if app.faults else []),
            Section([("HTML", "strong")], TextBranch(app.html, node=html), html),
        ]
    )
