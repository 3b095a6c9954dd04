"""Writing over what a user's path names."""

import os
import stat

import pytest

from gridfork.files import drafts


def write(path, data):
    with drafts.replacing(path) as file:
        file.write(data)


def test_a_failure_leaves_the_file_as_it_was(tmp_path):
    (path := tmp_path / "report").write_text("old")
    with pytest.raises(TypeError):
        write(path, "not bytes")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_what_is_no_plain_file_is_written_to_and_stays(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe, b"new")
        assert (pipe.is_fifo(), reader.read()) == (True, b"new")


def test_a_link_and_a_private_mode_are_kept(tmp_path):
    (path := tmp_path / "report").touch(0o600)
    (link := tmp_path / "latest").symlink_to(path)
    write(link, b"new")
    assert (link.is_symlink(), path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (True, "new", 0o600)
