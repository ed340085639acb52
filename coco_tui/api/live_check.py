"""Examines a live source with probes, and perhaps with generated calls of its tools."""

from coco_tui.api.connections import prepare
from coco_tui.api.context import OperationContext
from coco_tui.api.contracts import other_contracts
from coco_tui.client.sources import is_session
from coco_tui.config.secret_detection import masked
from coco_tui.live_check.result import CheckResult, FuzzOptions
from coco_tui.live_check.runner import LiveCheck


def check(context: OperationContext, source: str, fuzz: FuzzOptions | None = None) -> CheckResult:
    """Check a server on connections of its own. Nothing is recorded in the history."""
    model, result = prepare(context, source, record=False, attach=False), CheckResult(fuzz=fuzz)
    stages: set[str] = set()

    def on_progress(step: str, done: int, total: int) -> None:
        stage, is_step, name = step.partition(": ")
        if is_step and stage not in stages:
            stages.add(stage)
            context.status("Checking", stage)
        if total:
            context.progress("Checking", done / total, name)

    if is_session(source):
        context.status("Using", f"separate connections, so that {source} stays as it is")
    context.status("Connecting", masked(model.spec).address)
    timeout, others = context.settings.get("timeout"), other_contracts(context, source)
    context.run(LiveCheck(model, result, context.wire_sink(), on_progress, timeout, others).run())
    return result
