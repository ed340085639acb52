"""The start of a request: its input is read and its server launched, before the client is imported."""

from coco_tui.api.early_start import server_started_early
from coco_tui.cli.inputs import read_tool_arguments
from coco_tui.cli.invocation import Invocation


def run_call(
    invocation: Invocation,
    source: str,
    tool: str,
    text: str | None,
    pairs: tuple[str, ...],
    files: tuple[str, ...] = (),
    no_validate: bool = False,
    task: bool = False,
) -> int:
    """Do the work of `call`, and return its exit code."""
    arguments, texts = read_tool_arguments(text, pairs, files, no_validate)
    with server_started_early(invocation, source):
        from coco_tui.api.calls import ToolCall
        from coco_tui.cli.sending import call_tool

        tool_call = ToolCall(tool, arguments, texts, validate=not no_validate, as_task=task)
        return call_tool(invocation, source, tool_call)
