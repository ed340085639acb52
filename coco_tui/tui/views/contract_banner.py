"""Describes in one line whether a server's contract has changed."""

from coco_tui.store.contract_history import ContractStatus
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line
from coco_tui.util.text import format_timestamp

_TONES = {"breaking": "error", "compatible": "warning"}


def status_note(contract_status: ContractStatus) -> str:
    if contract_status.kind == "first":
        return (
            "First connect: contract recorded"
            if not contract_status.after.errors
            else "First connect: a list failed"
        )
    if contract_status.kind == "changed":
        return f"Contract changed · {key_for('show_changes', is_typing=True)} shows how"
    return "Contract unchanged" if contract_status.kind == "unchanged" else "Contract not fully compared"


def caption(contract_status: ContractStatus) -> str:
    other = (
        f" (when it was asked as another client: {contract_status.other_client})"
        if contract_status.other_client
        else ""
    )
    return f"Since {format_timestamp(contract_status.last_seen)}{other}"


def banner(contract_status: ContractStatus, summary: str, is_typing: bool) -> Line:
    tone = _TONES.get(contract_status.diff.severity if contract_status.diff else "", "muted")
    text = f" ▲ Changed since {format_timestamp(contract_status.last_seen)}: {summary}"
    if contract_status.other_client:
        # The server may be as it was, and only fit its lists to the client.
        text, tone = f" ≠ Differs from the other era or capabilities: {summary}", "muted"
    keys: Line = [
        (f" {key_for('show_changes', is_typing)} ", "accent", "show_changes"),
        ("Show ", "muted", "show_changes"),
    ]
    return [(text, tone, "show_changes"), GAP, *keys]
