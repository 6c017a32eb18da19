"""`fortlift explain` in the terminal and as JSON."""

import json
import re

import pytest

from tests.explain.programs import FOLLOWER, FUSED, MIXED, MODEL, PRINTING, PRODUCT, RECURRENCE, SCATTER
from tests.support import EXAMPLES, fortlift, run, write

FIXED_SIZE = """\
program sized
  real, allocatable :: x(:), y(:)
  allocate (x(400000), y(400000), source=0.5)
  !$omp target teams loop
  do i = 1, 400000
    y(i) = {}
  end do
  print *, y(1)
end
"""


def explained(folder, source, *options, name="prog.f90"):
    write(folder, name, source)
    return fortlift(folder, "explain", name, *options)


def loops_of(folder, source, *options, name="prog.f90"):
    data = json.loads(explained(folder, source, "--json", *options, name=name).succeeded().stdout)
    assert data["format"] == 1
    return data["loops"]


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    done = explained(tmp_path_factory.mktemp("text"), MIXED).succeeded()
    assert done.stderr == ""
    assert "\x1b" not in done.stdout
    *loops, summary = done.stdout.split("\n\n")
    assert summary.startswith("On the device: 4 of 6 loops.\nOn the CPU: prog.f90:19 and prog.f90:36.\n")
    return {int(text.split(":")[1]): text for text in loops}


def test_a_dependence_has_its_source_its_witness_and_a_remedy(sections):
    assert sections[RECURRENCE].splitlines() == [
        "prog.f90:19: stays on the CPU",
        "    18 | !$omp target",
        "    19 | do i = 2, n",
        "  > 20 |   x(i) = x(i-1) + 1",
        "    21 | end do",
        "  why       iteration i=3 reads x(2), which iteration i=2 writes",
        "  remedy    if the old values will do, which can change the result, read them from a copy of x",
    ]


def test_the_line_at_fault_is_marked(sections):
    assert [line for line in sections[PRINTING].splitlines() if line.startswith("  >")] == ["  > 38 |   print *, i"]


def test_a_guard_and_the_hosts_staging_are_named_and_paid_for(sections):
    assert re.search(r"guard .* write the same y\(place\(i\)\)", sections[SCATTER])
    assert re.search(r"out +y\(place\(i\)\).*staged by the host", sections[SCATTER])
    assert re.search(r"pays +no, at any size", sections[SCATTER])


def test_fused_loops_are_explained_once(sections):
    assert f"fused with the loop at line {FOLLOWER}" in sections[FUSED]
    assert "stage 1: mul, add" in sections[FUSED]
    assert sections[FOLLOWER] == f"prog.f90:{FOLLOWER}: runs in one launch with line {FUSED}"


@pytest.mark.parametrize("target", ["aie", "coral"])
def test_json_agrees_with_the_report_of_a_run(tmp_path, target):
    def verdicts(loops):
        return [[loop.get(key) for key in ("file", "line", "device", "reason", "fused_into")] for loop in loops]

    ran = run(tmp_path, MIXED, "--target", target).succeeded().loops
    (tmp_path / "report.json").rename(tmp_path / "run.json")
    loops = loops_of(tmp_path, MIXED, "--target", target, "--report", "run.json")
    assert verdicts(loops) == verdicts(ran)
    assert [loop["plan"] is None for loop in loops] == [loop["device"] == "host" for loop in loops]
    launched = [(loop, entry) for loop, entry in zip(loops, ran, strict=True) if entry["cycles"]]
    assert len(launched) == 3
    for loop, entry in launched:
        (estimate,) = (launch["estimate"] for launch in loop["plan"]["launches"])
        assert (estimate["extents"], estimate["assumed"]) == ({"i": 5000}, False)
        assert loop["run"]["cycles"] == entry["cycles"] != loop["run"]["estimated_cycles"] == estimate["cycles"]
        assert 0.7 < estimate["cycles"] / entry["cycles"] < 1.4


@pytest.mark.parametrize("options", [["--cores", "6"], ["--strategy", "mixed"], ["--target", "coral"]], ids=" ".join)
def test_the_plan_is_the_one_that_runs(tmp_path, options):
    source = FIXED_SIZE.format("exp(x(i)) + 3*x(i)**2")
    ((launch,),) = [loop["plan"]["launches"] for loop in loops_of(tmp_path, source, *options)]
    (ran,) = run(tmp_path, source, *options).succeeded().loops
    assert launch["cores"] == ran["cores"]
    assert 2 / 3 < launch["estimate"]["cycles"] / ran["cycles"] < 3 / 2
    assert all(memory["bytes"] <= memory["capacity"] for memory in launch["memory"])


def test_the_mesh_shows_the_cores_of_each_stage(tmp_path):
    text = explained(tmp_path, FIXED_SIZE.format("2*x(i) + 1"), "--strategy=mixed", "--cores=4").succeeded().stdout
    (loop,) = loops_of(tmp_path, FIXED_SIZE.format("2*x(i) + 1"), "--strategy=mixed", "--cores=4")
    rows = [line[12:27].split() for line in text[text.index("  mesh") :].splitlines()[:6]]
    drawn = {(column, 5 - row): mark for row, marks in enumerate(rows) for column, mark in enumerate(marks)}
    stages = loop["plan"]["launches"][0]["stages"]
    assert [stage["operations"] for stage in stages] == [["mul"], ["add"]]
    planned = {tuple(core): str(number) for number, stage in enumerate(stages, 1) for core in stage["cores"]}
    assert {place: mark for place, mark in drawn.items() if mark.isdigit()} == planned
    assert len(drawn) == 30


def test_a_large_product_pays_and_a_small_copy_does_not(tmp_path):
    (product,) = loops_of(tmp_path, PRODUCT)
    assert product["plan"]["launches"][0]["strategy"] == "matrix product"
    assert product["plan"]["pays"]
    assert 100**3 < product["plan"]["pays_from"] < 1000**3
    (copy,) = loops_of(tmp_path, FIXED_SIZE.format("x(i)"))
    assert (copy["plan"]["pays"], copy["plan"]["pays_from"]) == (False, None)


@pytest.mark.parametrize("target", ["aie", "coral"])
def test_a_model_has_a_loop_for_each_graph_that_the_passes_leave(tmp_path, target):
    def lines(*options):
        return [loop["line"] for loop in loops_of(tmp_path, MODEL, "--target", target, *options, name="net.mlir")]

    assert lines() == [3]
    assert lines("--passes=none") == [2, 3]


def test_lines_are_shown_as_written_whatever_their_bytes(tmp_path):
    write(tmp_path, "body.inc", b"a(i) = TWICE(a(i))  ! caf\xe9 \x1b[2J\r\n")
    source = """
        #define TWICE(x) 2*x
        subroutine double(a)
          real :: a(99)
          !$omp target
          do i = 1, 99
        #include "body.inc"
          end do
          !$omp end target
        end
        """
    text = explained(tmp_path, source, name="prog.F90").succeeded().stdout
    assert "1 | a(i) = TWICE(a(i))  ! café \ufffd[2J\n" in text


def test_a_line_picks_the_loop_that_holds_it(tmp_path):
    assert [loop["line"] for loop in loops_of(tmp_path, MIXED, "--line", "20,24")] == [RECURRENCE, SCATTER]
    missed = explained(tmp_path, MIXED, "--line", "3")
    assert (missed.status, missed.stdout) == (1, "")
    assert "no loop of a target region holds line 3; they are at 9, 19, 24" in missed.stderr


def test_require_offload_fails_after_every_loop_is_explained(tmp_path):
    done = explained(tmp_path, MIXED, "--require-offload")
    assert done.status == 1
    assert "On the device: 4 of 6 loops." in done.stdout


@pytest.mark.parametrize("target", ["aie", "coral"])
def test_a_sum_that_nothing_reads_leaves_a_loop_with_nothing_to_do(tmp_path, target):
    source = FIXED_SIZE.replace("y(i) = {}", "total = total + x(i)")
    text = explained(tmp_path, source, "--target", target, "--html", "page.html").succeeded().stdout
    assert "so nothing is launched" in text
    assert "nothing is launched" in (tmp_path / "page.html").read_text()
    assert loops_of(tmp_path, source, "--target", target)[0]["plan"]["launches"] == []


def test_a_forgotten_reduction_clause_gets_a_warning(tmp_path):
    source = FIXED_SIZE.replace("y(i) = {}", "total = total + x(i)").replace("*, y(1)", "*, total")
    text = explained(tmp_path, source).succeeded().stdout
    assert "note      warning: total is accumulated with no reduction clause" in text


def test_a_scalar_that_is_updated_and_then_used_gets_no_warning(tmp_path):
    source = FIXED_SIZE.replace("y(i) = {}", "t = x(i); t = t + 1; y(i) = t")
    assert "warning" not in explained(tmp_path, source).succeeded().stdout


def test_short_loops_have_as_many_cores_as_their_runs(tmp_path):
    source = """
        real :: a(4096), t(64, 64)
        t = 0
        !$omp target teams loop
        do i = 1, 4096
          a(i) = i
        end do
        !$omp target teams loop
        do j = 1, 64
          do i = 1, j
            t(i, j) = 1
          end do
        end do
        !$omp target teams loop
        do i = 1, 0
          a(i) = 0
        end do
        print *, a(1), t(1, 1)
        end
        """
    product = (
        PRODUCT.replace("1, n", "1, 40") + "real :: a(40, 40), b(40, 40), c(40, 40)\ncall multiply(40, a, b, c)\nend"
    )
    for text in (source, product):
        plans = [loop["plan"] for loop in loops_of(tmp_path, text)]
        cores = [sum(launch["cores"] for launch in plan["launches"]) for plan in plans]
        assert cores == [loop["cores"] for loop in run(tmp_path, text).succeeded().loops]
        assert min(cores) < 16
        assert not any(plan["pays"] for plan in plans)


def test_each_inclusion_of_a_loop_has_its_own_plan(tmp_path):
    write(
        tmp_path,
        "two.inc",
        "!$omp target\ndo i = 1, n; a(i) = b(i); end do\ndo i = 1, n; b(i) = 2*a(i); end do\n!$omp end target\n",
    )
    routine = "subroutine of_{0}(n, a, b)\n{0} :: a(n), b(n)\ninclude 'two.inc'\nend\n"
    text = explained(tmp_path, routine.format("real") + routine.format("integer")).succeeded().stdout
    assert re.findall(r"^  in .* (\w+)$", text, re.MULTILINE) == ["f32", "i32"]
    assert "shares its design with 1 other loop" in text


def test_time_steps_clauses_and_loose_statements_are_told_apart(tmp_path):
    source = """
        subroutine step(n, a, b, s)
          real :: a(n), b(n)
          !$omp target map(s)
          do k = 1, 10
            do i = 2, n - 1
              b(i) = a(i - 1) + a(i + 1)
              a(i) = b(i)
            end do
          end do
          s = sum(a)
          !$omp end target
          !$omp target teams loop if(n > 1000)
          do i = 1, n
            a(i) = b(i)
          end do
        end
        """
    text = explained(tmp_path, source).succeeded().stdout
    assert "remedy    move the loop over k out of the target region" in text
    assert "prog.f90:10: runs on the AIE" in text
    assert "guard     its if clause decides" in text
    assert "with its data on the device, about even" in text


def test_a_file_without_target_loops(tmp_path):
    assert "There is no loop to offload" in explained(tmp_path, "end\n").succeeded().stdout
    assert loops_of(tmp_path, "end\n") == []


def test_invalid_fortran_gets_the_compilers_message_and_leaves_an_old_page(tmp_path):
    page = write(tmp_path, "page.html", "old")
    done = explained(tmp_path, MIXED.replace("t*x(i)", "t*x(i"), "--html", "page.html")
    assert done.status == 1
    assert "prog.f90:15" in done.stderr
    assert page.read_text() == "old"


@pytest.mark.parametrize("destination", ["other.f90", "body.inc", "--json"])
def test_a_forgotten_page_name_costs_no_source(tmp_path, destination):
    kept = write(tmp_path, destination, "precious")
    done = fortlift(tmp_path, "explain", "--html", destination, EXAMPLES / "saxpy.f90")
    assert (done.status, kept.read_text()) == (2, "precious")
