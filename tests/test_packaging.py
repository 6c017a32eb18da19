"""The wheel, the sdist and a git URL each carry the whole package, and an installed copy runs outside the checkout."""

import email
import os
import re
import shutil
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

from fortlift import __version__
from fortlift.driver.cache import files_under
from tests.driver.programs import DOUBLING
from tests.support import ROOT, execute, write

PIP = (sys.executable, "-m", "pip", "--quiet", "--no-cache-dir")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation")
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
JUNK = ("a.out", "notes.txt", "build/heat.json", "examples/heat.mod", "fortlift/__pycache__/cli.pyc", ".venv/file")


def own_files(folder):
    return [file.relative_to(ROOT) for file in files_under(ROOT / folder) if file.suffix not in (".mod", ".o")]


def wheel_from(source, folder):
    folder.mkdir()
    execute(folder, *PIP, "wheel", *OFFLINE, source).succeeded()
    (wheel,) = folder.glob("*.whl")
    return wheel


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the files as they stand, with what a day's work leaves lying about."""
    copy = tmp_path_factory.mktemp("packaging") / "the checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "dist"))
    shutil.copy(ROOT / ".gitignore", copy)
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]):
        execute(copy, *GIT, *words).succeeded()
    for name in JUNK:
        write(copy, name, "")
    return copy


@pytest.fixture(scope="module")
def wheel(checkout):
    return wheel_from(checkout, checkout.parent / "wheel")


def test_the_three_forms_hold_the_whole_package_and_no_junk(checkout, wheel, tmp_path):
    execute(checkout, sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path).succeeded()
    (sdist,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()}
    needed = [file for folder in ("tests", "examples", "scripts", "docs", "benchmarks") for file in own_files(folder)]
    assert in_sdist >= {"Makefile", "README.md", "LICENSE", *map(str, needed)}
    assert not in_sdist & set(JUNK)

    packed = contents(wheel)
    package = {name: content for name, content in packed.items() if ".dist-info/" not in name}
    assert package == {str(file): (ROOT / file).read_bytes() for file in own_files("fortlift")}
    assert contents(wheel_from(sdist, tmp_path / "from sdist")) == packed
    assert contents(wheel_from(f"git+{checkout.as_uri()}", tmp_path / "from git")) == packed

    metadata = email.message_from_bytes(packed[f"fortlift-{__version__}.dist-info/METADATA"])
    assert (metadata["Version"], metadata["License-File"]) == (__version__, "LICENSE")


def test_an_installed_wheel_runs_loops_on_both_targets_and_is_left_as_it_was(wheel, tmp_path):
    home = tmp_path / "an environment"
    venv.create(home)
    execute(
        tmp_path, *PIP, "--python", home / "bin" / "python", "install", *OFFLINE, wheel, env={"PYTHONPATH": ""}
    ).succeeded()
    # The dependencies are borrowed. A folder named in this way has its own .pth files ignored, so not the checkout.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    write(packages, "dependencies.pth", sysconfig.get_path("purelib"))
    before = [(file, file.stat().st_mtime_ns) for file in files_under(home)]

    work, alone = write(tmp_path, "work/prog.f90", DOUBLING).parent, {"PYTHONPATH": ""}
    where = execute(work, home / "bin" / "python", "-c", "import fortlift; print(fortlift.__file__)", env=alone)
    assert where.stdout.startswith(f"{packages}{os.sep}")
    for target in ("aie", "coral"):
        result = execute(work, home / "bin" / "fortlift", "run", f"--target={target}", "prog.f90", env=alone)
        assert (result.succeeded().stdout, result.loop(6)["device"]) == ("10100.0\n", target)
    assert [(file, file.stat().st_mtime_ns) for file in files_under(home)] == before


def test_nothing_says_to_install_fortlift_by_name():
    """It is in no index, where the name could bring a stranger's package."""
    by_name = re.compile(rb"""pip3? install (-\S+ )*['"]?fortlift(\[|['"`\s])(?!@)(?![\w,]*\] ?@)""")
    files = [Path("README.md"), *own_files("docs"), *own_files("fortlift"), *own_files("scripts")]
    assert [file for file in files if by_name.search((ROOT / file).read_bytes())] == []
