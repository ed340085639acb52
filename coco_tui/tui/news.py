"""What the last look at a server's contract showed, in a line."""

from coco_tui.client.memory import News
from coco_tui.text import format_moment
from coco_tui.tui.keys import key_for
from coco_tui.tui.lines import GAP, Line

_TONES = {"breaking": "error", "compatible": "warning"}


def quiet_note(news: News) -> str:
    if news.kind == "first":
        return "First connect: contract recorded" if not news.after.errors else "First connect: a list failed"
    if news.kind == "changed":
        return f"Contract changed · {key_for('show_changes', is_typing=True)} shows how"
    return "Contract unchanged" if news.kind == "unchanged" else "Contract not fully compared"


def caption(news: News) -> str:
    other = f" (when it was asked as another client: {news.other_client})" * bool(news.other_client)
    return f"Since {format_moment(news.last_seen)}{other}"


def banner(news: News, summary: str, is_typing: bool) -> Line:
    tone = _TONES.get(news.diff.severity if news.diff else "", "muted")
    text = f" ▲ Changed since {format_moment(news.last_seen)}: {summary}"
    keys: Line = [
        (f" {key_for('show_changes', is_typing)} ", "accent", "show_changes"),
        ("Show ", "muted", "show_changes"),
    ]
    return [(text, tone, "show_changes"), GAP, *keys]
