"""Sets up memory management for a process of Coco's own."""

import gc


def begin_start_up() -> None:
    # Importing makes much that lives for ever, and no garbage.
    gc.disable()
    # asyncio reads into a new 256 KiB buffer, which glibc maps and unmaps each time, at a cost above that
    # of a small message. Once it has freed a larger block, it keeps such buffers on the heap.
    bytes(2**20)


def end_start_up() -> None:
    """Collect garbage again, but seldom, and never look at what has been imported."""
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
