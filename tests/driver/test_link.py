"""Device code is made at the link, from the graphs that objects carry."""

import math
import struct
from dataclasses import replace

import pytest

from fortlift.decompose.aie import sharing
from fortlift.diagnostics import FortliftError
from fortlift.driver import objects
from fortlift.driver.cargo import trial_link
from fortlift.driver.libraries import Support
from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
from fortlift.driver.offload.records import decode, encode
from fortlift.driver.options import Options
from fortlift.driver.pipeline import link, link_sources, translate
from fortlift.driver.release import mark
from fortlift.ops import Op
from fortlift.tensor.graph import walk
from tests.frontend.helpers import read
from tests.support import EXAMPLES, FORTLIFT_FC, execute, fortlift, write

ROUTINE = """
    subroutine {name}(n, a, b)
      integer :: n, i
      integer :: a(n), b(n)
      !$omp target teams distribute parallel do
      do i = 2, n - 1
        {statement}
      end do
    end subroutine
"""
STATEMENTS = {"smooth": "b(i) = a(i - 1) + a(i + 1)", "update": "a(i) = a(i) + b(i)", "unused": "a(i) = 7"}
MAIN = """
    integer :: a(100) = 1, b(100) = 0, step
    do step = 1, 3
      call smooth(100, a, b)
      call update(100, a, b)
    end do
    print '(i0)', a(50)
    end
"""


def routine(name, statement=None):
    return ROUTINE.format(name=name, statement=statement or STATEMENTS[name])


def translated(name, statement=None, **options):
    return translate(read(routine(name, statement), f"{name}.f90"), Options(**options))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("link")
    files = [write(folder, "main.f90", MAIN), *(write(folder, f"{name}.f90", routine(name)) for name in STATEMENTS)]
    execute(folder, FORTLIFT_FC, "-c", "-flto", "-ffunction-sections", *(file.name for file in files)).succeeded()
    return folder


def test_the_loops_that_a_link_takes_share_one_design(project):
    """One comes through a partial link, and one from a thin archive that only the linker sees."""
    execute(project, FORTLIFT_FC, "-r", "smooth.o", "-o", "partial.o").succeeded()
    execute(project, "ar", "rcsT", "steps.a", "unused.o", "update.o").succeeded()
    execute(project, FORTLIFT_FC, "-flto", "main.o", "partial.o", "-Wl,steps.a,--gc-sections").succeeded()
    result = execute(project, "./a.out").succeeded()
    assert (result.stdout, result.report["reconfigurations"]) == ("27\n", 1)
    assert {loop["file"]: loop["launches"] for loop in result.loops} == {"smooth.f90": 3, "update.f90": 3}
    assert b"unused" not in (project / "a.out").read_bytes()


def test_files_of_one_name_keep_their_own_code_and_their_own_reports(tmp_path):
    """The first two have even the same text, and differ only by the module that they were compiled against."""
    text = routine("step", "a(i) = a(i) + c").replace("b)\n", "b) bind(c, name=called)\n", 1)
    for number, own in enumerate([text, text, text.replace("+ c", "- c")], 1):
        constants = f"integer, parameter :: c = {number}; character(*), parameter :: called = 'step{number}_'"
        write(tmp_path, f"{number}/constants.f90", f"module constants\n{constants}\nend\n")
        write(tmp_path, f"{number}/step.f90", f"module steps\nuse constants\ncontains\n{own}\nend\n")
        execute(tmp_path / str(number), FORTLIFT_FC, "-c", "constants.f90", "step.f90").succeeded()
    calls = "".join(f"a = 0; call step{number}(9, a, b); print '(i0)', a(5)\n" for number in (1, 2, 3))
    write(tmp_path, "main.f90", f"integer :: a(9), b(9)\n{calls}end\n")
    execute(tmp_path, FORTLIFT_FC, "main.f90", "1/step.o", "2/step.o", "3/step.o").succeeded()
    result = execute(tmp_path, "./a.out").succeeded()
    assert result.stdout.split() == ["1", "2", "-3"]
    assert sorted((loop["file"], loop["launches"]) for loop in result.loops) == [("step.f90", 1), ("step.f90", 2)]


def test_a_folder_serves_the_targets_of_the_objects_on_its_line(project, tmp_path):
    execute(tmp_path, FORTLIFT_FC, "--target=coral", "-c", project / "smooth.f90").succeeded()
    fortlift(tmp_path, "compile", project / "main.f90", "smooth.o", project / "update.o", "-o", "out").succeeded()
    execute(tmp_path / "out", "make", "sim").succeeded()
    result = execute(tmp_path / "out", "./program-sim").succeeded()
    assert (result.stdout, sorted(loop["device"] for loop in result.loops)) == ("27\n", ["aie", "coral"])


def test_a_question_to_the_linker_is_answered(project):
    assert "GNU ld" in execute(project, FORTLIFT_FC, "smooth.o", "-Wl,--version").succeeded().stdout


def test_plans_come_from_the_cache_or_else_from_the_graphs(project, tmp_path, monkeypatch):
    words = [project / "smooth.o", project / "update.o"]
    remembered = trial_link(words, tmp_path).loops
    monkeypatch.setenv("FORTLIFT_CACHE", str(tmp_path / "another machine's"))
    carried = trial_link(words, tmp_path).loops
    assert [type(loop) for loop in remembered + carried] == [PlannedLoop, PlannedLoop, LoopGraphs, LoopGraphs]
    assert link(remembered).files == link(carried).files


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (mark(), mark()[:-12] + "0" * 12, "the object of update.f90 was built by another release of fortlift; rebuild"),
        ('"bytes": ', '"octet": ', "the object of update.f90 has a damaged section"),
    ],
    ids=["release", "heading"],
)
def test_graphs_that_cannot_be_trusted_are_an_error(project, tmp_path, old, new, complaint):
    changed = write(tmp_path, "update.o", (project / "update.o").read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(FortliftError, match=complaint):
        trial_link([project / "smooth.o", changed], tmp_path)


@pytest.mark.parametrize("name", ["heat.f90", "shallow_water.f90"])
def test_a_link_makes_the_same_files_from_an_objects_data(name):
    translation = translate(read((EXAMPLES / name).read_text(), name), Options())
    carried = decode(encode([loop.graphs for loop in translation.loops]))
    assert carried and link(carried, translation.keeps_data).files == link_sources([translation]).files


def test_the_data_keeps_every_bit_of_a_constant():
    (loop,) = translated("update", "a(i) = a(i)*2.5").loops
    constant = next(node for node in walk(loop.program.graphs[0].roots) if node.op is Op.SPLAT and node.detail == 2.5)
    odd = [-0.0, -math.inf, *struct.unpack(">d", bytes.fromhex("fff8000020000000"))]
    names = {replace(constant, detail=value): "x" for value in odd}
    (carried,) = decode(encode([replace(loop.graphs, program=replace(loop.program, names=names))]))
    assert struct.pack("3d", *(node.detail for node in carried.program.names)) == struct.pack("3d", *odd)


def test_the_loops_of_a_file_stay_together_when_designs_are_full(monkeypatch):
    """They tend to run in turn, so parting them would cost a reconfiguration at each step."""
    monkeypatch.setattr(sharing, "_code_fits", lambda members, _: len(members) <= 2)
    both = translate(read(routine("smooth") + routine("update"), "both.f90"), Options())
    designs = link_sources([translated("unused"), both, translated("update")]).designs
    files = [[tenant.loop.program.position.file for tenant in design.tenants] for design in designs]
    assert files == [["unused.f90", "update.f90"], ["both.f90", "both.f90"]]


def test_a_source_in_other_company_gets_other_names():
    """Two shared libraries may each hold it, and the loader takes the first definition of a name."""
    smooth = translated("smooth")
    links = [[smooth], [smooth, translated("update")], [smooth, translated("unused")]]
    assert len({design.name for each in links for design in link_sources(each).designs}) == 3


def test_a_relink_compiles_only_what_an_edit_changed(tmp_path, monkeypatch):
    """Loops that were compiled with other options have other designs."""
    monkeypatch.setenv("FORTLIFT_CACHE", str(tmp_path / "cache"))
    compiled = []
    monkeypatch.setattr(objects, "compile_unit", lambda unit, *_: compiled.append(unit.kernels or "host"))

    def relink(statement):
        compiled.clear()
        linked = link_sources([translated("smooth", cores=2), translated("update", statement)])
        objects.compile_device_code(linked.generated, tmp_path, Support())
        return sorted(name.partition("_")[0] for name in compiled)

    assert relink("a(i) = 1") == ["host", "smooth", "update"]
    assert relink("a(i) = 1") == []
    assert relink("a(i) = 2") == ["host", "update"]
