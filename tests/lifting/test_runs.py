"""Each run-time guard, passing and failing, and nests that are easy to get wrong. All must agree with gfortran."""

from tests.lifting.loops import run_all

MEET = "with these values, one iteration writes an element of {} that another also uses"
OUTSIDE = "it reaches outside the bounds of {}, or outside the part that is mapped"
SHIFTED = "do i = 1, n; u(i + s) = u(i) + 1; end do"
SCATTER = "do i = 1, n; u(p(i)) = u(p(i)) + v(i); end do"
LINEARISED = "do j = 0, m / 4; do i = 1, n; u(i + s * j) = u(i + s * j) + i; end do; end do"
COPY = "do i = 1, n; u(i) = v(i) + 1; end do"
WITHIN_G = f"!$omp target data map(g)\n!$omp target\n{COPY}\n!$omp end target\n!$omp end target data"
SPILLING = "do i = 1, n; u(i) = g(i + s, 1); end do"
BINS = "!$omp target parallel do reduction(+: u)\ndo i = 1, n; u(list(i)) = u(list(i)) + v(i); end do"
SEARCH = "do i = 1, n; do j = {}; if (h(j, i) > 0) exit; end do; p(i) = j; u(i) = v(j + 1); end do"
PRIVATE_SCATTER = """
    !$omp target parallel do private(w)
    do i = 1, n
      w = 0
      do j = 1, m; w(list(j)) = w(list(j)) + h(j, i); end do
      u(i) = w(2)
    end do
"""
LOCAL_ARRAY = """
    do i = 1, n
      block
        real :: own({})
        do j = 1, m; own(j) = h(j, i) + i; end do
        do j = 1, m; g(j, i) = own(m + 1 - j); end do
      end block
    end do
"""
SUM_OF_SUMS = """
    do i = 1, n
      w1 = u(i)
      do j = 1, {}
        t = g(j, i)
        do k = 1, {}; t = t + h(k, i) * v(j + k); end do
        w1 = w1 + t * g(j, i)
        {}
      end do
      u(i) = w1
    end do
"""
HUGE_LOCALS = """
    do i = 1, n
      block
        integer :: own(1000)
        do j = 1, m; own(j) = i; end do
        do j = 1, m; last = max(last, own(m + 1 - j)); end do
      end block
    end do
"""
EXPLICIT_SHAPE = """
    !$omp target
    do i = 1, m; call column(g, m, i); end do
    !$omp end target
    contains
    subroutine column(q, rows, i)
      integer :: rows, i, k
      real :: q(rows, 7)
      do k = 2, 7; q(i, k) = q(i, k) + q(i, k - 1); end do
    end subroutine
"""
LEVELS = """
    do j = 1, n
      do k = 1, m
        do i = 1, s; g(i, j) = g(i, j) + v(i + k); end do
        do i = 1, s; h(i, j) = h(i, j) + g(s + 1 - i, j); end do
      end do
    end do
"""

# The body, arguments other than the usual ones, and why it stays on the CPU if it does.
CASES = {
    "shift_of_nothing": (SHIFTED, {}, None),
    "shift_past_the_end": (SHIFTED, {"s": "n"}, None),
    "shift_into_itself": (SHIFTED, {"s": "n - 1"}, MEET.format("u")),
    "scatter_by_permutation": (SCATTER, {}, None),
    "scatter_with_repeats": (SCATTER, {"p": "clashing", "list": "shuffled"}, MEET.format("u")),
    "rows_apart": (LINEARISED, {"s": "n"}, None),
    "rows_overlapping": (LINEARISED, {"s": "n - 1"}, MEET.format("u")),
    "same_array_twice": (COPY, {"v": "u"}, None),
    "interleaved_arguments": (WITHIN_G, {"u": "g(1, :)", "v": "g(2, :)"}, None),
    "arguments_one_apart": (
        WITHIN_G,
        {"u": "g(2:, 1)", "v": "g(:n - 1, 1)", "n": "n - 1"},
        "u and v overlap in memory; if they are not meant to, pass separate arrays",
    ),
    "written_before_read": ("do i = 1, n; u(i) = 1; g(i, 1) = v(i); end do", {"v": "u"}, "u and v overlap"),
    "table_that_is_written": (
        "do i = 1, n; k = list(i); p(i) = 1; u(k) = i; end do",
        {"list": "shuffled"},
        "p and list overlap",
    ),
    "empty_sum_into_an_alias": (
        "do i = 1, n; v(i) = i; do j = 1, m; u(i) = u(i) + h(i, j); end do; end do",
        {"v": "u", "m": "0"},
        "overlap in memory",
    ),
    "dummy_of_the_same_shape": (EXPLICIT_SHAPE, {}, None),
    "dummy_of_another_shape": (EXPLICIT_SHAPE, {"m": "n - 1"}, "q of column is given an array of another shape"),
    "loop_with_no_count": ("do i = 1, n; k = 3 * i; do while (k > 2); k = k - 2; end do; p(i) = k; end do", {}, None),
    "sweep_that_the_host_runs": (LEVELS, {"m": "3", "s": "4"}, None),
    "within_bounds": (SPILLING, {}, None),
    "past_a_column": (SPILLING, {"s": "1"}, OUTSIDE.format("g")),
    "past_a_column_but_not_reached": ("do i = 1, n; if (i < n) u(i) = g(i + 1, 1); end do", {}, None),
    "past_the_mapped_part": (
        f"!$omp target map(to: v(1:s))\n{COPY}\n!$omp end target",
        {"s": "5"},
        OUTSIDE.format("v"),
    ),
    "few_bins": (BINS, {"u": "u(:8)"}, None),
    "many_bins": (BINS, {}, None),
    "whole_array_reductions": ("total = sum(g) + maxval(v) + maxloc(u, 1)", {}, None),
    "largest_in_each_bin": (
        "!$omp target parallel do reduction(max: u)\ndo i = 1, n; if (v(i) > u(list(i))) u(list(i)) = v(i); end do",
        {"u": "u(:3)"},
        None,
    ),
    "index_after_search": (SEARCH.format("1, m"), {}, None),
    "index_after_empty_search": (SEARCH.format("2, m"), {"m": "0"}, None),
    "index_after_backward_search": (SEARCH.format("i, 1, -1"), {}, None),
    "index_after_unrolled_search": (SEARCH.format("1, 5, 2"), {}, None),
    "count_with_no_clause": (
        "do i = 1, n; if (v(i) > 0) last = last + p(i); total = max(total, u(i)); end do",
        {},
        None,
    ),
    "largest_with_no_clause": ("do i = 1, n; if (p(i) > last) last = p(i); end do", {}, None),
    "running_count": ("do i = 1, n; last = last + 1; p(i) = last; end do", {}, "last carries a value"),
    "real_sum_with_no_clause": ("do i = 1, n; total = total + u(i); end do", {}, "clause of a loop directive"),
    "real_largest_with_no_clause": ("do i = 1, n; if (u(i) > total) total = u(i); end do", {}, "reduction clause"),
    "sum_through_a_wider_type": (
        "!$omp target parallel do reduction(+: last)\ndo i = 1, n; last = last + 3000000000_8 / p(i) / n; end do",
        {},
        None,
    ),
    "steps_that_could_overflow": (
        "do i = 1, n; do j = 1, 1000000000, 1000000000 / i; u(i) = u(i) + 1; end do; end do",
        {},
        None,
    ),
    "last_value_before_a_conditional_loop": (
        "do i = 1, n; last = p(i); if (u(i) > 0) then; do j = 1, m; g(j, i) = last; end do; end if; end do",
        {},
        None,
    ),
    "witness_with_no_least_subscript": (
        "do i = -3, n; do j = 1, m, 2; u(j - 3 - 2 * s * i) = i; g(j, i + 4) = u(j - 1 - 2 * s * i); end do; end do",
        {"n": "-1", "s": "5", "m": "7"},
        None,
    ),
    "large_local_array": (LOCAL_ARRAY.format(200), {}, None),
    "automatic_local_array": (LOCAL_ARRAY.format("m"), {}, None),
    "local_arrays_of_over_2_gib": (HUGE_LOCALS, {"n": "600000", "m": "1"}, "needs over 2 GiB"),
    "too_many_iterations_to_count": (
        "do i = 1, n; do j = 1, m; if (j > 2) exit; u(i) = u(i) + j; end do; end do",
        {"m": "huge(1) - 1"},
        "j has more iterations than a core can count",
    ),
    "too_long_for_the_watchdog": (
        "do i = 1, n; t = 0; do j = 1, m; if (j > 2) exit; t = t + sin(1.0 * j); end do; u(i) = t; end do",
        {"m": "2000000000"},
        "watchdog",
    ),
    "scatter_into_a_private_array": (PRIVATE_SCATTER, {}, "may come back to an element of w"),
    "quadratic_form": (SUM_OF_SUMS.format("m", "m", ""), {}, None),
    "sum_of_empty_sums": (SUM_OF_SUMS.format("m", "s", ""), {}, None),
    "triangular_sum_of_sums_that_are_stored": (SUM_OF_SUMS.format("i - 1", "j", "g(j, i) = g(j, i) + t"), {}, None),
    "sum_of_sums_that_feed_back": (SUM_OF_SUMS.format("m", "m", "h(j, i) = t"), {"m": "3"}, "in order"),
    "forward_substitution": (
        "do i = 1, n; do j = 1, m; t = g(j, i); do k = j + 1, m; g(k, i) = g(k, i) - t; end do; end do; end do",
        {"m": "6"},
        "must run in order",
    ),
    "read_between_two_sums": (
        "do i = 1, n; do j = 1, m; t = u(i); do k = 1, m; u(i) = u(i) + t * h(k, j); end do; end do; end do",
        {"m": "3"},
        "must run in order",
    ),
}


def test_every_case_is_right_and_runs_where_it_should(tmp_path):
    """One test, because one build serves all the cases."""
    outcomes = run_all(tmp_path, {name: case[:2] for name, case in CASES.items()})
    wrong = [name for name, (agrees, _) in outcomes.items() if not agrees]
    misplaced = {name: entry["reason"] for name, (_, entry) in outcomes.items() if not is_placed(entry, CASES[name][2])}
    assert (wrong, misplaced) == ([], {})


def is_placed(entry, reason):
    if reason is None:
        return entry["launches"] > 0 and entry["host_runs"] == 0
    return entry["launches"] == 0 and reason in (entry["reason"] or "")
