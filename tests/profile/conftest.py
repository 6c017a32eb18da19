"""Real reports, of one program that is built once."""

import functools
import json
import shutil
from pathlib import Path

import pytest

from fortlift.commands import profile as command
from tests.support import FORTLIFT_FC, execute


@pytest.fixture(scope="session")
def report_of(tmp_path_factory):
    """Gives the report's text, for one of the habits in habits.f90."""
    folder = tmp_path_factory.mktemp("habits")
    shutil.copy(Path(__file__).with_name("habits.f90"), folder)
    execute(folder, FORTLIFT_FC, "habits.f90").succeeded()

    @functools.cache
    def run(habit, **env):
        execute(folder, "./a.out", stdin=habit, env=env).succeeded()
        return (folder / "report.json").read_text()

    return run


@pytest.fixture
def profile(tmp_path, monkeypatch, capsys):
    """Runs the command on reports, each given as its text or its values. With --json it gives the values."""
    monkeypatch.chdir(tmp_path)

    def run(*reports, options=()):
        names = [f"report.{rank}.json" for rank in range(len(reports))]
        for name, report in zip(names, reports, strict=True):
            Path(name).write_text(report if isinstance(report, str) else json.dumps(report))
        assert command.main([*names, *options]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in options else " ".join(printed.split())

    return run
