"""The checks of the manual fail when they should."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.docs import transcripts
from tests.docs.ellipses import is_excerpt, matches, requote
from tests.docs.pages import broken_links, excerpts


def console(*lines):
    return "\n".join(["```console", *lines, "```", ""])


@pytest.mark.parametrize(
    ("quoted", "agrees"),
    [
        ("a 1|b 2|c 3", True),
        ("...|b ...|...", True),
        ("a 1|...|b 2|c 3|...", True),
        ("a 1|b 2", False),
        ("a 1|c 3", False),
        ("...|c 3|...|b 2|...", False),
        ("...|b|...", False),
        ("a ...", False),
    ],
)
def test_ellipses(quoted, agrees):
    assert matches(quoted.split("|"), ["a 1", "b 2", "c 3"]) == agrees


@pytest.mark.parametrize(
    ("quoted", "real", "agrees"),
    [
        ('"cycles": 1000}', '"cycles": 1020}', True),
        ('"cycles": 1000}', '"cycles": 1100}', False),
        ('"bytes_in": 1000', '"bytes_in": 1020', False),
        ("16 cores, 1,000 modelled cycles", "16 cores, 990 modelled cycles", True),
        ("16 cores, 1,000 modelled cycles", "15 cores, 990 modelled cycles", False),
    ],
)
def test_only_modelled_cycles_may_be_near(quoted, real, agrees):
    assert matches([quoted], [real]) == agrees


def test_requoting_keeps_what_was_left_out():
    real = ["title", "mesh 8 cores here", "noise", "time 5 cycles in all", "new", "end"]
    quoted = ["...", "mesh 16 cores ...", "...", "time 4 cycles in all", "end"]
    assert requote(quoted, real) == ["...", "mesh 8 cores ...", "...", "time 5 cycles in all", "new", "end"]


LINES = st.lists(st.sampled_from(["...", "", "a", "a b", "a ...", "a b ...", "a c d", " b  c ..."]), max_size=6)


@settings(derandomize=True, deadline=None, database=None)
@given(LINES, LINES)
def test_a_requotation_matches(quoted, real):
    assert matches(requote(quoted, real), real)


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        (["$ cd examples", "$ ls \\", "  saxpy.f90", "saxpy.f90"], None),
        (["$ echo a; echo b >&2; echo c", "a", "b", "c"], None),
        (["$ false", "$ echo $?", "1"], None),
        (["$ true", "$ echo $?", "1"], "but it printed:\n0"),
        (["$ false"], "line 2: $ false\nfailed"),
        (["$ false | cat"], "failed"),
        (["$ echo a"], "but it printed:\na"),
    ],
)
def test_commands(lines, complaint, tmp_path):
    found = transcripts.complaints(transcripts.run(console(*lines), tmp_path))
    assert [complaint in each for each in found] == [True] if complaint else found == []


def test_updating_a_block_within_a_list(tmp_path):
    page = "1. Count:\n\n   ```console\n   $ seq 2\n{}   $ seq 9\n   ...\n   9\n   ```\n"
    stale = page.format("   0\n")
    assert transcripts.updated(stale, transcripts.run(stale, tmp_path)) == page.format("   1\n   2\n")


def test_links(tmp_path):
    (tmp_path / "b.md").write_text("# The `real(8)` way\n# Twice\n# Twice\n```sh\n# comment\n```\n")
    good = ["b.md", "b.md#the-real8-way", "b.md#twice-1", "#here", "https://example.org/x"]
    bad = ["c.md", "b.md#comment", "#there"]
    (tmp_path / "a.md").write_text("# Here\n" + " ".join(f"[x]({link})" for link in good + bad) + "\n\n![x](x.svg)\n")
    assert broken_links(tmp_path / "a.md") == [*bad, "x.svg"]


def test_excerpts(tmp_path):
    (tmp_path / "a.md").write_text("From [p](p.f90):\n\n```fortran\nx = 1\n```\n\nOr:\n\n```fortran\nx = 2\n```\n")
    assert excerpts(tmp_path / "a.md", tmp_path) == [("x = 1\n", tmp_path / "p.f90")]
    assert is_excerpt("x = 1\n...\nend\n", "program p\n  x = 1\n  y = 2\nend\n")
    assert not is_excerpt("x = 1\nend\n", "program p\n  x = 1\n  y = 2\nend\n")
