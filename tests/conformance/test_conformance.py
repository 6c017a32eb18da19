"""Programs that check their own results and print `ok` last.

`! flags:` gives fortlift options. On a DO line, `! expect: npu` wants the loop on the device in every run (and in
core/, vectorised), and `! expect: host` wants it on the CPU with a reason. The compiler never reads these marks.
"""

import re
from pathlib import Path

import pytest

from tests.support import fortlift

PROGRAMS = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix.lower() in (".f", ".f90"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_program(program, tmp_path):
    source = program.read_text()
    flags = re.search(r"^! flags: (.*)", source, re.MULTILINE)
    result = fortlift(tmp_path, "run", "--target", "aie", *(flags[1].split() if flags else []), program).succeeded()
    assert result.stdout.split()[-1:] == ["ok"]

    for line, text in enumerate(source.splitlines(), 1):
        if not (mark := re.search(r"! expect: (npu|host)", text, re.IGNORECASE)):
            continue
        loop = result.loop(line)
        if mark[1].lower() == "host":
            assert loop["device"] == "host" and loop["reason"], loop
            continue
        assert loop["device"] == "aie" and not loop["host_runs"], loop
        if loop["launches"]:
            assert loop["cycles"] and loop["bytes_in"] + loop["bytes_out"], loop
        if program.parent.name == "core":
            assert loop["vectorized"], loop

    if any(loop["device"] == "aie" and loop["runs"] > loop["host_runs"] for loop in result.loops):
        assert any(loop["launches"] for loop in result.loops)
