"""Picks the face. It imports nothing heavy, since start-up is most of a short command's time."""

import gc
import sys

from coco_tui.launch import Launch, Pose


def main() -> None:
    # Importing makes much that lives for ever and no garbage. Each face collects again once it runs.
    gc.disable()
    # Room for walking JSON at the nesting limit.
    sys.setrecursionlimit(5000)
    arguments = sys.argv[1:]
    end = arguments.index("--") if "--" in arguments else len(arguments)
    arguments, words = arguments[:end], tuple(arguments[end + 1 :])

    if "--cli" in arguments:
        from coco_tui.cli.main import run_command

        arguments.remove("--cli")
        sys.exit(run_command(arguments, words, _photograph))

    if len(arguments) > 1 or any(argument.startswith("-") for argument in arguments):
        from coco_tui.cli.launcher import parse_launch

        launch = parse_launch(arguments, words)
    else:
        launch = Launch("".join(arguments), words)

    from coco_tui.tui.start import start

    sys.exit(start(launch))


async def _photograph(launch: Launch, pose: Pose) -> str:
    from coco_tui.tui.photograph import photograph

    return await photograph(launch, pose)


if __name__ == "__main__":
    main()
