"""The cache's folders, under parallel builds, kills, damage and age."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from filelock import FileLock

from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import cached
from tests.support import PATIENCE_S

DAY_S = 24 * 3600


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("FORTLIFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "entries"


def fill(folder):
    (folder / "inner").mkdir()
    (folder / "inner" / "program").write_text("whole")
    (folder / "inner" / "program").chmod(0o755)


def never(folder):
    raise AssertionError("it was built again")


def start(code):
    """A process with `cached`, which has printed a line."""
    code = f"import os, sys\nfrom fortlift.driver.cache import cached\n{textwrap.dedent(code)}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-uc", code], text=True, **pipes)
    assert process.stdout.readline(), process.stderr.read()
    return process


def slow_builder():
    """It is half-way through the entry `a-key`, and goes on when its input ends."""
    return start("""
        def build(folder):
            (folder / "half").write_text("first")
            print("building")
            sys.stdin.read()
        cached("a", "key", build)""")


def waiter():
    return start("""
        print("asking")
        print((cached("a", "key", lambda folder: (folder / "half").write_text("second")) / "half").read_text())""")


def age(path, days):
    os.utime(path, (time.time() - days * DAY_S,) * 2)


def test_others_wait_for_one_build(entries):
    builder, others = slow_builder(), [waiter(), waiter()]
    cached("b", "key", fill)  # sweeps, and must leave the draft alone
    assert builder.communicate() == ("", "")
    assert [each.communicate() for each in others] == [("first\n", "")] * 2


def test_a_waiter_takes_over_from_a_killed_build_whose_draft_is_then_removed(entries):
    builder, other = slow_builder(), waiter()
    builder.kill()
    builder.communicate()
    assert other.communicate() == ("second\n", "")
    assert [path.name for path in entries.iterdir() if path.is_dir()] == ["a-key"]


def test_any_later_build_removes_the_draft_of_a_killed_one(entries):
    builder = slow_builder()
    builder.kill()
    builder.communicate()
    cached("b", "key", fill)
    assert [path.name for path in entries.iterdir() if path.is_dir()] == ["b-key"]


def test_two_builds_may_finish_if_the_lock_file_was_removed(entries):
    builder = slow_builder()
    (entries / "a-key.lock").rename(entries.parent / "lock")
    (draft,) = entries.glob("*draft*")
    hidden = draft.rename(entries.parent / "draft")  # from the sweep
    entry = cached("a", "key", fill)
    hidden.rename(draft)
    assert builder.communicate() == ("", "")
    assert (entry / "inner" / "program").read_text() == "whole"


def test_ctrl_c_ends_a_wait_in_another_thread(entries):
    builder = slow_builder()
    other = start("""
        from fortlift.driver.tools import side_by_side
        import signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def ask():
            time.sleep(0.2)
            print("asking")
            cached("a", "key", print)
        side_by_side([ask, lambda: None])""")
    other.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in other.communicate(timeout=PATIENCE_S)[1]
    builder.communicate()


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: (entry / "inner" / "program").unlink(),
        lambda entry: (entry / "inner" / "program").write_text(""),
        lambda entry: (entry / "inner" / "program").write_text("\0" * 5),
        lambda entry: (entry / "inner" / "program").chmod(0o644),
        lambda entry: (entry / ".checksums").write_text(""),
        lambda entry: (entry / ".checksums").write_text("0"),
        lambda entry: (shutil.rmtree(entry), entry.mkdir()),
        lambda entry: (shutil.rmtree(entry), entry.touch()),
    ],
    ids=["deleted", "cut", "zeroed", "not-executable", "list-cut", "list-wrong", "emptied", "a-file"],
)
def test_a_damaged_entry_is_rebuilt(entries, damage):
    damage(cached("a", "key", fill))
    program = cached("a", "key", fill) / "inner" / "program"
    assert (program.read_text(), program.stat().st_mode & 0o100) == ("whole", 0o100)
    assert cached("a", "key", never) == program.parents[1]


def test_a_full_disk_leaves_no_entry_and_says_so(entries, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(FortliftError, match=r"cache.*No space left.*make room"):
        patch.setattr(Path, "write_text", full)
        cached("a", "key", lambda folder: (folder / "program").write_bytes(b"whole"))
    assert not [path for path in entries.iterdir() if path.is_dir()]


def test_an_input_that_is_edited_during_the_build_is_not_remembered(entries, tmp_path):
    source = tmp_path / "source"

    def copy(folder):
        shutil.copy(source, folder)

    source.write_text("old")
    entry = cached("a", source.read_text, lambda folder: (source.write_text("new"), copy(folder)))
    assert (entry / "source").read_text() == "new"
    source.write_text("old")
    assert (cached("a", source.read_text, copy) / "source").read_text() == "old"


def test_only_what_is_long_unused_and_not_held_is_forgotten(entries):
    for entry in [cached(name, "key", fill) for name in ("old", "used", "held", "recent")]:
        age(entry, 20 if entry.name == "recent-key" else 40)
        age(f"{entry}.lock", 40)
    with FileLock(entries / "held-key.lock"):
        cached("used", "key", never)
        cached("new", "key", fill)
    assert {path.name.partition("-")[0] for path in entries.iterdir()} == {"used", "held", "recent", "new"}
