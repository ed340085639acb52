"""Runs a collection for the `run` command, and prints each verdict as it comes."""

from coco_tui.api.collections import find_collection, only_server_started_early, run_calls, save_updates
from coco_tui.cli import reporting
from coco_tui.cli.invocation import FAILURE, FINDING, FINE, Invocation
from coco_tui.collections.verdicts import CallResult, Verdict
from coco_tui.errors import CocoError
from coco_tui.store.collections import Collection
from coco_tui.util.json_paths import parse_loose_path
from coco_tui.util.text import plural

_PROGRESS_INTERVAL = 0.05


def run_and_report(
    invocation: Invocation,
    collection: str,
    source: str | None = None,
    compare: bool | None = None,
    update: bool = False,
    ignore: tuple[str, ...] = (),
) -> int:
    """Do the work of `run`, and return its exit code."""
    for path in ignore:
        parse_loose_path(path)
    found = find_collection(invocation, collection)
    if not found.calls:
        raise CocoError(f"{found.name} has no calls", "Add one with `collections add`.")
    if compare and not any(call.expected or call.expect for call in found.calls):
        raise CocoError(f"{found.name} has no saved result to compare with", "Run it without --compare.")
    with only_server_started_early(invocation, found, source):
        from coco_tui.collections import report

        results = invocation.run(_run_all(invocation, found, source, compare is not False, update, ignore))
    updated = save_updates(invocation, collection, results) if update else 0
    reporting.show(invocation, report.run_report(found.name, results))
    if updated:
        invocation.console.status("Updated", f"{plural(updated, 'result')} in {collection}")
    invocation.console.status("Finished", report.summary(results))
    verdicts = {result.verdict for result in results}
    return FINDING if Verdict.MISMATCH in verdicts else FAILURE if Verdict.FAILED in verdicts else FINE


async def _run_all(
    invocation: Invocation,
    collection: Collection,
    source: str | None,
    compare: bool,
    update: bool,
    ignore: tuple[str, ...],
) -> list[CallResult]:
    import asyncio

    from coco_tui.collections import report

    results: list[CallResult] = []
    invocation.mask_strictly()
    # A text report shows the error at once, in its place. The other formats come only at the end.
    on_error = (lambda _: None) if invocation.format == "text" else invocation.console.error
    shown = 0

    def show_new() -> None:
        nonlocal shown
        new, shown = results[shown:], len(results)
        if new:
            reporting.show_progress(invocation, (line for each in new for line in report.result_lines(each)))

    def take(result: CallResult) -> None:
        results.append(result)
        # A slow terminal or a pager must not use up the next call's time limit.
        if len(results) < len(collection.calls) and collection.calls[len(results)].max_ms:
            show_new()

    running = asyncio.create_task(
        run_calls(
            invocation,
            collection,
            source,
            take,
            compare=compare,
            ignore=ignore,
            update=update,
            on_connect_error=on_error,
        )
    )
    try:
        while not running.done():
            # Writing each line by itself would take as long as a quick call.
            await asyncio.wait([running], timeout=_PROGRESS_INTERVAL)
            show_new()
    finally:
        # After a signal, or once the output is closed, the servers are still to be stopped.
        running.cancel()
        await asyncio.wait([running])
        if not invocation.console.is_closed:
            show_new()
    running.result()
    return results
