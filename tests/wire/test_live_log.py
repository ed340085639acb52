"""Reading a live connection's log while it changes."""

import os

from coco_tui.wire.live_log import LiveLogFile


def test_blocks_hold_whole_lines_and_outlast_a_clear(tmp_path):
    log = LiveLogFile(tmp_path, lambda: None)
    lines = [b"a" * size + b"\n" for size in (10, 700_000, 700_000, 2_500_000, 3)]
    for line in [*lines, b"cut"]:
        log.append(line)
    blocks = log.blocks()
    log.append(b"later\n")
    log.flush()
    log.clear()
    *whole, last = blocks
    assert (b"".join(whole), last) == (b"".join(lines), b"cut")
    assert [block[-1:] for block in whole] == [b"\n"] * 3


def test_blocks_that_are_never_read_leave_no_file_open(tmp_path):
    before = set(os.listdir("/dev/fd"))
    log = LiveLogFile(tmp_path, lambda: None)
    log.append(b"{}\n")
    log.blocks()
    log.clear()
    assert set(os.listdir("/dev/fd")) <= before
