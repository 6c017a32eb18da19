"""docs/python.md runs as it is written."""

import re

from tests.support import ROOT

SCRIPT = "\n".join(re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / "python.md").read_text(), re.M | re.S))


def test_the_examples_run(capsys):
    assert SCRIPT.count("fortlift.compile(") == 4
    exec(compile(SCRIPT, "python.md", "exec"), {})
    assert "<text>:8" in capsys.readouterr().out
