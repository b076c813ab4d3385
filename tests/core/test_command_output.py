"""What is kept of a command's output."""

import sys
from pathlib import Path

import pytest

from waypost.system import process


def tail_of(printed):
    Path("printed").write_bytes(printed.encode())
    script = "import sys; sys.stdout.buffer.write(open('printed', 'rb').read())"
    return process.run([sys.executable, "-c", script], ".", {}, 60).tail


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("padding", range(0, 30, 4))
def test_a_long_output_is_cut_at_the_start_of_a_line(newline, padding):
    line, last = "password = 表示-hunter2", "x" * padding + "failed"
    *before, end = tail_of((line + newline) * 200 + last + newline).split("\n")
    assert (set(before), end) == ({line}, last)
    assert 50 < len(before) < 60


def test_a_long_last_line_of_a_commands_output_is_kept_whole():
    line = "password = " + "x" * 3000
    assert tail_of("y" * 9000 + f"\n{line}\n") == line


def test_a_last_line_that_is_too_long_to_keep_is_said_to_be_left_out():
    tail = tail_of("password = " + "z" * 9000 + "\n")
    assert "zz" not in tail
    assert tail.endswith("Run the command to see it.)")
