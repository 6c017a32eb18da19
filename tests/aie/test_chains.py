"""What chains save. tests/fuzz/test_sequences.py tries many more shapes against gfortran."""

from pathlib import Path

import pytest

from fortlift.driver.options import Options
from fortlift.driver.pipeline import link_sources, translate
from tests.frontend.helpers import read
from tests.support import FORTLIFT, ROOT, execute

PROGRAM = Path(__file__).with_name("chains.f90")
SIDE = 301
ARRAY_BYTES = 4 * SIDE**2


def checked(folder, kind, steps, side=SIDE, **env):
    result = execute(folder, FORTLIFT, "run", PROGRAM, stdin=f"'{kind}' {side} {steps}", env=env).succeeded()
    assert result.stdout == "ok\n"
    return result


def run(folder, kind, steps, side=SIDE):
    result = checked(folder, kind, steps, side)
    assert result.report["reconfigurations"] <= 2  # a first loop that runs alone may have its own design
    return {key: sum(loop[key] for loop in result.loops) for key in ("launches", "bytes_in", "bytes_out")}


@pytest.mark.parametrize("kind", ["copying", "swapping", "periodic"])
def test_several_time_steps_take_one_pass_over_memory(tmp_path, kind):
    steps = 24
    used = run(tmp_path, kind, steps)
    assert used["launches"] == 1
    assert used["bytes_in"] + used["bytes_out"] < steps * ARRAY_BYTES * 1.25  # the stencil alone would move 2


def test_a_long_time_loop_is_cut_into_few_launches(tmp_path):
    assert 2 <= run(tmp_path, "copying", 1100, side=33)["launches"] <= 4


def test_loops_whose_bounds_keep_moving_are_not_worth_planning(tmp_path):
    assert run(tmp_path, "shrinking", 100, side=110)["launches"] == 100


def test_a_reduction_leaves_the_loops_that_it_does_not_need(tmp_path):
    steps = 12
    used = run(tmp_path, "summing", steps)
    assert used["launches"] == steps + 1
    assert used["bytes_out"] < steps * ARRAY_BYTES * 0.75


def test_a_copy_before_a_reduction_is_not_stored(tmp_path):
    steps = 12
    assert run(tmp_path, "converging", steps)["bytes_out"] < steps * ARRAY_BYTES * 1.75  # with it, over 2


def test_a_copy_that_was_put_off_is_there_for_a_loop_an_update_and_the_end(tmp_path):
    assert run(tmp_path, "looking back", 7)["launches"] > 8


# With one thread, the CPU and the simulator work at the same time.
@pytest.mark.parametrize(
    ("kind", "share", "threads"), [("periodic", 0.3, "3"), ("looking back", 0.5, "1"), ("swapping", 1, "3")]
)
def test_the_cpu_takes_its_share_of_each_pass(tmp_path, kind, share, threads):
    result = checked(tmp_path, kind, 24, FORTLIFT_CPU_SHARE=str(share), OMP_NUM_THREADS=threads)
    loops = [loop for loop in result.loops if loop["runs"] > loop["host_runs"]]
    assert [loop["cpu_share"] for loop in loops] == pytest.approx([share] * len(loops), abs=0.01)
    assert max(chain["length"] for chain in result.report["chains"]) > 2
    assert any(loop["launches"] for loop in loops) == (share < 1)


def test_a_tile_that_only_reduces_counts_although_it_moves_no_row(tmp_path):
    assert run(tmp_path, "filling", 2)["launches"] == 2


def test_an_update_finds_an_array_in_its_second_buffer(tmp_path):
    assert run(tmp_path, "peeking", 5)["launches"] == 5


def test_check_also_runs_the_chains(tmp_path):
    result = execute(tmp_path, FORTLIFT, "check", PROGRAM, stdin="periodic 40 3").succeeded()
    assert "the table includes 2 results of chains" in result.stdout


def links(statement, loops="do j = 1, n; do i = 1, n", clauses="", keeps=True, **options):
    """The plans for chains of one loop nest."""
    text = f"""
        subroutine work(n, a, b, c, v, k, s)
          integer :: n, i, j, k(n)
          real :: a(n, n), b(n, n), c(n, n, 3), v(n), s, row
          {"!$omp target enter data map(to: a, b, c, v, k)" if keeps else ""}
          !$omp target teams loop private(row) {clauses}
          {loops}
            {statement}
          {"; ".join(["end do"] * (loops.count("do ") - statement.count("end do")))}
        end subroutine
    """
    translation = translate(read(text, "work.f90"), Options(**options))
    assert translation.loops
    return [link.plan for link in link_sources([translation]).links.values()]


@pytest.mark.parametrize(
    ("statement", "reads", "has_kernel"),
    [
        ("a(i, j) = b(i + 1, j)", 1, False),
        ("a(i, j) = v(i)", 1, True),
        ("c(i, j, 2) = v(j)*a(i, j) + j", 2, True),
        ("if (a(i, j) > 0) b(i, j) = 1", 2, True),
        ("c(i, j, :n) = [a(i, j), 1.0, 2*b(i, j)]", 2, True),
    ],
)
def test_a_loop_over_rows_can_be_in_a_chain(statement, reads, has_kernel):
    (plan,) = links(statement)
    assert (plan.lane.name, len(plan.reads), bool(plan.cut)) == ("i", reads, has_kernel)


@pytest.mark.parametrize(
    "statement", ["a(i, j) = b(j, i)", "a(i, j) = b(2*i, j)", "a(i, j) = v(k(i))", "if (i > j) a(i, j) = 1.0"]
)
def test_other_accesses_keep_a_loop_out_of_chains(statement):
    assert not links(statement)


def test_a_sum_of_sums_is_one_sum():
    nest = {"loops": "do j = 1, n; row = 0; do i = 1, n", "clauses": "reduction(+: s)"}
    statement = "row = row + a(i, j); end do; s = s + row"
    (plan,) = links(statement, **nest)
    assert [axis.name for axis in plan.graph.parallel] == ["j", "i"]
    text = "row = row + a(i, j); end do; s = max(s, row)"
    assert not links(text, **nest | {"clauses": "reduction(max: s)"})


def test_an_inner_product_keeps_its_order():
    """Factors that are large and small in turn would overflow in a vector's lanes."""
    statement = "row = row*a(i, j); end do; s = s*row"
    assert not links(statement, loops="do j = 1, n; row = 1; do i = 1, n", clauses="reduction(*: s)")


def test_a_loop_that_a_shared_design_would_slow_down_gets_one_for_chains():
    source = (ROOT / "benchmarks" / "programs" / "five_loops.f90").read_text()
    assert len(link_sources([translate(read(source, "five.f90"), Options())]).links) == 5


def test_a_row_of_emulated_doubles_is_expected_to_take_what_its_plan_says():
    """A higher estimate would keep such loops out of chains."""
    text = (
        "real(8) a(999), b(999)\n!$omp target enter data map(to: a, b)\n!$omp target teams loop\n"
        "do i = 2, 998\nb(i) = 0.25d0*(a(i - 1) + a(i + 1)) + a(i)*a(i)\nend do\nend"
    )
    (link,) = link_sources([translate(read(text), Options(real8="emulate"))]).links.values()
    assert link.pace.vector == pytest.approx(link.plan.cycles[0], rel=0.2)


def test_no_design_for_chains_is_built_that_could_not_be_used():
    assert not links("a(i, j) = b(i, j)", keeps=False)
    assert not links("a(i, j) = b(i, j)", cores=4)
