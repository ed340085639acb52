"""Picks the front end. It imports nothing heavy, since start-up is most of a short command's time."""

import atexit
import os
import sys

from coco_tui.util import memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from coco_tui.config.launch_options import LaunchOptions, ScreenshotOptions


def main() -> None:
    memory.begin_start_up()
    # Room for walking JSON at the nesting limit.
    sys.setrecursionlimit(5000)
    _replace_closed_streams()
    finished: list[int] = []
    # Registered first, so that it runs after every other handler, and after threads are joined.
    atexit.register(_skip_teardown, finished)
    finished.append(_run(sys.argv[1:]))
    sys.exit(finished[0])


def _run(arguments: list[str]) -> int:
    if any(argument.startswith("session:") for argument in arguments):
        from coco_tui.cli.handover import run_in_session

        if (code := run_in_session(arguments)) is not None:
            return code

    end = arguments.index("--") if "--" in arguments else len(arguments)
    arguments, words = arguments[:end], tuple(arguments[end + 1 :])

    # Similar tools open a capture with `tui FILE`.
    if (plain := [argument for argument in arguments if argument != "--cli"])[:1] == ["tui"]:
        arguments = plain[1:]

    if "--cli" in arguments:
        from coco_tui.cli.shortcut import run_if_plain

        arguments.remove("--cli")
        if (code := run_if_plain(arguments, words)) is not None:
            return code

        from coco_tui.cli.main import run_command

        return run_command(arguments, words, _take_screenshot)

    if len(arguments) > 1 or any(argument.startswith("-") for argument in arguments):
        from coco_tui.cli.tui_options import parse_launch

        launch = parse_launch(arguments, words)
    else:
        from coco_tui.config.launch_options import LaunchOptions

        launch = LaunchOptions("".join(arguments), words)

    from coco_tui.tui.start import start

    return start(launch)


def _replace_closed_streams() -> None:
    """After `>&-`, the next file to be opened would otherwise receive the output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _skip_teardown(finished: list[int]) -> None:
    """Freeing every module takes a tenth of a short command's time."""
    if finished:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(finished[0])


async def _take_screenshot(launch: "LaunchOptions", screenshot_options: "ScreenshotOptions") -> str:
    from coco_tui.tui.screenshot import take_screenshot

    return await take_screenshot(launch, screenshot_options)


if __name__ == "__main__":
    main()
