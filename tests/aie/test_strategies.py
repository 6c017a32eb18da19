"""Every way of dividing a loop gives the same results, and each does what it says."""

import re

import pytest

from tests.aie import programs

MIXTURE = programs.on_vectors(
    "c(i) = merge(a(i+2)*b(i), 7 - a(i), a(i) > b(i+1)) + i; s = s + a(i)*b(i+3)",
    "reduction(+: s)",
    "c, s",
)


@pytest.mark.parametrize(
    ("options", "cores"),
    [
        ("--strategy iterations", 16),
        ("--strategy mixed", 16),
        ("--strategy mixed --columns 5", 20),
        ("--strategy operations --cores 5", 5),
        ("--columns 5", 20),
        ("--columns 1", 4),
        ("--cores 3 --tile 48", 3),
        ("--no-forall", 1),
    ],
)
def test_results_are_the_same(run_checked, options, cores):
    assert run_checked(MIXTURE, 100_003, *options.split())["cores"] == cores


@pytest.mark.parametrize("strategy", ["operations", "mixed"])
@pytest.mark.parametrize(
    ("source", "size"), [(programs.TWENTY_ARRAYS, 9001), (programs.TRIANGLE, 45)], ids=["wide", "deep"]
)
def test_pipelines_pass_operands_on(run_checked, source, size, strategy):
    assert run_checked(source, size, "--strategy", strategy)["cores"] > 1


def test_a_pipeline_passes_on_a_value_that_varies_only_along_an_outer_serial_loop(run_checked):
    corners = "do k = j, j + 1; do m = i, i + 1; c(i, j) = c(i, j) + a(m, k)**2; end do; end do"
    assert run_checked(programs.on_grids(corners), 20, "--strategy=operations")["cores"] > 1


def test_add_and_multiply_sit_on_neighbouring_cores_four_times_over(run_checked, emit):
    options = ("--strategy", "mixed", "--cores", "8")
    stages = re.findall(r"stage \d: (.*)\n +on: (.*)", emit(programs.SCALED_SUM, "plan", *options))
    assert [operations for operations, _ in stages] == ["add", "mul"]
    adders, multipliers = ([tuple(map(int, each)) for each in re.findall(r"(\d),(\d)", on)] for _, on in stages)
    assert len({*adders, *multipliers}) == 8
    assert [abs(a[0] - m[0]) + abs(a[1] - m[1]) for a, m in zip(adders, multipliers, strict=True)] == [1] * 4
    assert run_checked(programs.SCALED_SUM, 100_000, *options)["cores"] == 8


def test_code_too_large_for_a_core_is_split(run_checked, emit):
    terms = "; ".join(f"c(i) = max(c(i)*b(i + {k % 3}) - {k}, a(i)*{k % 5})" for k in range(40))
    source = programs.on_vectors(f"c(i) = a(i); {terms}".replace("c(i)*b", "min(c(i), 50.0)*b"))
    assert "stage 2:" in emit(source, "plan")
    run_checked(source, 3000)


def test_code_too_large_for_all_the_cores_is_refused(emit):
    terms = " + ".join(f"a(i + {k % 3})*{k}.5" for k in range(450))
    remark = emit(programs.on_vectors(f"c(i) = {terms}"), "host", "--cores", "2")
    assert "and there are 2; split the loop, if no iteration touches what another writes" in remark


def test_a_tile_that_cannot_fit_is_refused_with_a_remedy(emit):
    assert "choose a smaller --tile" in emit(programs.SAXPY, "host", "--tile", "20000")
