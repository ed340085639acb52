import errno
import os
import tracemalloc
from pathlib import Path

import pytest

from coco_tui.errors import CocoError
from coco_tui.util import files, limits


@pytest.mark.parametrize(("text", "cause"), [("\n", "is empty"), ("```json\n{}\n```\n", "Markdown fence")])
def test_a_file_that_is_not_json_from_its_start_has_the_cause_named(tmp_path, text, cause):
    (tmp_path / "a").write_text(text)
    with pytest.raises(CocoError, match=cause):
        files.read_json(tmp_path / "a")


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbfa\r\nb")
    assert files.read_text(tmp_path / "a") == "a\nb"


@pytest.mark.parametrize(
    ("content", "words"), [(None, "cannot read"), (b"\xff\xfe", "UTF-8"), (b"{", "not JSON")]
)
def test_an_error_names_the_file_and_the_cause(tmp_path, content, words):
    path = tmp_path / "a"
    if content:
        path.write_bytes(content)
    with pytest.raises(CocoError, match=words) as caught:
        files.read_json(path)
    assert str(path) in caught.value.message


def test_a_small_file_takes_little_memory_whatever_its_limit(tmp_path):
    (path := tmp_path / "a").write_bytes(b"abc")
    tracemalloc.start()
    try:
        assert files.read_bytes(path, 2**28) == b"abc"
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_file_or_a_pipe_is_read_up_to_its_limit(tmp_path):
    (path := tmp_path / "a").write_bytes(data := bytes(range(256)) * 10_000)
    assert files.read_bytes(path, len(data)) == data
    reader, writer = os.pipe()
    os.write(writer, b"abc")
    os.close(writer)
    with open(reader):
        for source, limit in ((path, len(data) - 1), (Path(f"/dev/fd/{reader}"), 2)):
            with pytest.raises(CocoError, match="is larger than"):
                files.read_bytes(source, limit)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def chunks():
        yield b"new"
        raise OSError(errno.ENOSPC, "No space left")

    (path := tmp_path / "a").write_text("old")
    with pytest.raises(CocoError, match="No space"):
        files.write_atomically(path, chunks())
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_new_file_is_private_and_an_old_one_keeps_its_mode_and_links(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    files.write_atomically(path, [b"one"])
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    link.symlink_to(path)
    files.write_atomically(link, [b"two"])
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("two", 0o644, True)


@pytest.mark.parametrize("is_exact", [False, True])
def test_a_huge_text_file_is_refused(tmp_path, is_exact):
    with (tmp_path / "a").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(CocoError, match="larger than 1,024 MiB"):
        files.read_text(tmp_path / "a", is_exact=is_exact)


def test_endless_stdin_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "TEXT_FILE_BYTES", 2**20)
    with open("/dev/zero") as endless:
        monkeypatch.setattr("sys.stdin", endless)
        with pytest.raises(CocoError, match="stdin is larger than 1 MiB"):
            files.read_standard_input()
