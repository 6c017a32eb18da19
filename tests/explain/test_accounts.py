"""What `explain` works out for the terminal and the page alike. These need no build."""

import json
import re

import pytest

from fortlift.diagnostics import FortliftError, Position
from fortlift.driver import opt_info
from fortlift.driver.command_line import parse_command
from fortlift.driver.options import read_options
from fortlift.driver.pipeline import translate
from fortlift.explain.account import explain
from fortlift.explain.graphs import origins
from fortlift.explain.terminal import Screen, as_text
from fortlift.frontend.fortran.source import SourceOptions, read_source
from fortlift.report import read_report
from fortlift.tensor.graph import walk
from tests.explain.programs import PRODUCT
from tests.support import EXAMPLES


def translated(text, *words):
    options, flags = read_options(words, {})
    return translate(read_source(text, "prog.f90", SourceOptions.from_flags("prog.f90", flags)), options), options


def explained(text, *words):
    translation, options = translated(text, *words)
    return explain([translation], options)


def loop(*statements, clauses="", declarations=""):
    """The first statement is on line 5."""
    body = "\n".join(statements)
    return (
        f"subroutine work(n, a, b, c, d, z, total)\nreal :: a(n), b(n), c(n), d(n); {declarations}\n"
        f"!$omp target teams distribute parallel do {clauses}\ndo i = 1, n\n{body}\nend do\n"
        "contains\nreal function sq(x)\nsq = x*x + 1\nend function\nend\n"
    )


def test_a_size_is_in_the_order_of_the_loops_whichever_way_the_tiles_go():
    (found,) = explained(
        "subroutine work(n, p, v)\nreal :: p(n, n, n), v(n)\n!$omp target teams loop collapse(3)\n"
        "do k = 1, n\ndo j = 1, n\ndo i = 1, n\np(i, j, k) = p(i, j, k) + v(k)\n"
        "end do\nend do\nend do\nend\n"
    )
    (launch,) = found.offload.built.launches
    assert (list(launch.tile), list(launch.pace.extents)) == (["i", "k", "j"], ["i", "j", "k"])


def test_each_option_that_the_page_names_gives_its_panel():
    heat = (EXAMPLES / "heat.f90").read_text()
    panels = [each.offload.alternatives() for each in explained(heat)]
    for alternatives in zip(*panels, strict=True):
        again = explained(heat, *alternatives[0].flags.split())
        assert [each.built for each in alternatives] == [each.offload.built for each in again]
    assert len({each.built.cycles for each in panels[0]}) > 2


@pytest.mark.parametrize(
    ("statements", "declarations", "marked", "why", "remedy"),
    [
        (["c(i) = a(i)", "z(i) = b(i)"], "real(8) z(n)", [6], "at line 6, z is real(8)", "declare z real(4), or"),
        (["c(i) = a(i)", "d(i) = 0.5d0*b(i)"], "", [6], "the constant 0.5d0 is real(8)", "write 0.5, or"),
        (
            ["c(i) = 2*pi*a(i)", "d(i) = b(i) + 1D-3"],
            "real(8), parameter :: pi = 3.14_8",
            [5, 6],
            "the constants pi and 1d-3 are real(8)",
            "write real(pi, 4) and 1e-3, or",
        ),
        (["c(i) = dble(a(i))*b(i)"], "", [5], "it converts a value to real(8)", "convert to real(4)"),
    ],
)
def test_what_makes_a_loop_real8_is_marked_and_named(statements, declarations, marked, why, remedy):
    text = as_text(explained(loop(*statements, declarations=declarations)), Screen())
    assert list(map(int, re.findall(r"^  > +(\d+)", text, re.MULTILINE))) == marked
    assert why in text
    assert f"remedy    {remedy}" in text


def citing(line, kernel):
    return [text for text in kernel.splitlines() if re.search(rf"; +// .*prog.f90:{line}\b", text)]


def test_two_calls_of_one_function_have_their_own_operations():
    (found,) = explained(loop("c(i) = sq(a(i))", "d(i) = sq(b(i))"))
    operations = [node for node in walk(found.offload.after.graphs[0].roots) if node.args]
    lit = {
        line.position.line: [node for node in operations if line.covers & origins([node])]
        for line in found.lines
        if line.statement
    }
    assert [len(lit[line]) for line in (5, 6, 10)] == [2, 2, 4]
    assert not set(lit[5]) & set(lit[6])
    first, second = (citing(line, found.offload.built.code["kernel"]) for line in (5, 6))
    assert any("mul" in text for text in first) and not set(first) & set(second)


def test_a_product_names_the_line_that_multiplies():
    (found,) = explained(PRODUCT)
    built = found.offload.built
    assert any("product::step" in text for text in citing(8, built.code["kernel"]))
    assert Position("prog.f90", 8) in built.launches[0].mesh.stages[0].origins


def test_pays_is_the_sum_of_what_it_lists_and_begins_with_the_estimate():
    (found,) = explained(loop("c(i) = exp(a(i))"))
    whole, cpu, *parts = map(float, re.findall(r"([\d.]+) ms", found.payoff.details[0]))
    assert parts[0] == pytest.approx(found.cost / 1.8e6, rel=0.05)
    assert whole == pytest.approx(sum(parts), rel=0.05)
    assert found.payoff.speedup == pytest.approx(cpu / whole, rel=0.1)
    assert all(part in found.payoff.details[0] for part in ("launching", "flushes", "map copies"))
    assert (found.routine, found.size) == ("work", "an assumed 4,194,304")


@pytest.fixture(scope="module")
def with_report(tmp_path_factory):
    """Explains one loop with a report that has these changes to its entry."""
    translation, options = translated(loop("c(i) = 2*a(i)"))
    path = tmp_path_factory.mktemp("reported") / "run.json"
    seconds = {"kernels": 2e-3, "launches": 1e-3, "first_load": 3e-3}
    entry = {"file": "../src/prog.f90", "line": 4, "routine": "work", "device": "aie", "runs": 10, "host_runs": 0}
    entry |= {"launches": 10, "bytes_staged": 0, "cycles": 3_600_000, "modelled_seconds": seconds}
    entry |= {"sizes": [{"extents": [["i", 10**6]], "runs": 10}], "assumed_cpu": {"bytes": 8 * 10**7, "seconds": 2e-3}}
    copies = {"file": entry["file"], "line": 3, "variable": "a", "construct": "region", "direction": "to"}
    report = {"format": 1, "runtime": "sim", "reconfigurations": 1, "chains": []}
    report |= {"modelled_seconds": seconds | {"flushes": 1e-3, "copies": 3e-3}}
    report |= {"copies": [copies | {"count": 10, "bytes": 4 * 10**7, "unchanged": 0}]}

    def with_report(**changes):
        path.write_text(json.dumps(report | {"loops": [entry | changes]}))
        (found,) = explain([translation], options, report=read_report(path))
        return found

    return with_report


def test_a_report_gives_the_size_and_all_the_costs_but_not_the_estimate(with_report):
    found = with_report()
    assert found.size == "1,000,000"
    assert found.cost == 10 * found.offload.built.cycles == with_report(cycles=1).cost
    assert (found.run.seconds, found.payoff.speedup) == pytest.approx((10e-3, 0.2))
    assert "3,600,000 by the simulator" in as_text([found], Screen())


def test_a_loop_does_not_pay_by_the_work_that_the_cpu_took(with_report):
    assert with_report(cpu_share=0.75).payoff.speedup == pytest.approx(0.2 / 4)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"file": "other.f90"}, "its loops are in other.f90"),
        ({"line": 5}, "it has a loop at prog.f90:5, and there is none"),
        ({"device": "coral"}, "ran on Coral, and would run on the AIE"),
        ({"options": ["--cores=4"]}, "was compiled with --cores=4, and is now with no options"),
        ({"sizes": [{"extents": [["j", 9]], "runs": 10}]}, "had other loops in it"),
    ],
)
def test_a_report_of_other_sources_is_refused(with_report, changes, complaint):
    with pytest.raises(FortliftError, match=f"run.json does not match these sources: .*{complaint}"):
        with_report(**changes)


@pytest.fixture(scope="module")
def one_of_each():
    guarded = loop("c(i*k) = a(i)")
    loops = [loop("total = total + a(i)", clauses="reduction(+:total)"), loop("a(i) = a(i - 1)"), guarded]
    return translated("".join(text.replace("work", f"work{number}") for number, text in enumerate(loops)))[0]


@pytest.mark.parametrize(
    ("flags", "kinds"),
    [
        ("-O2", ""),
        ("-fopt-info", "optimized optimized"),
        ("-fopt-info-omp", "optimized optimized"),
        ("-fopt-info-vec-all", ""),
        ("-fopt-info-missed", ""),  # stderr has it anyway
        ("-fopt-info-missed-optall=log", "missed"),
        ("-fopt-info-omp-all=stdout", "optimized missed optimized note"),
        ("-fopt-info-note -fopt-info-loop", "note"),
        ("-fopt-info-vec=log -fopt-info-omp", ""),  # gfortran ignores the second
    ],
)
def test_opt_info_takes_the_words_of_gfortran(one_of_each, flags, kinds):
    lines = opt_info.remarks(one_of_each, parse_command(flags.split())).decode().splitlines()
    assert [line.split(": ")[1] for line in lines] == kinds.split()
    if kinds.startswith("optimized"):
        plan = "i in parallel; vectors of 16 along i; total reduced by add"
        assert lines[0] == f"prog.f90:4: optimized: runs on the AIE: {plan}"
