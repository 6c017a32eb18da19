"""Arrays of 1-byte and 2-byte elements go to the core as they are."""

from tests.support import run

SOURCE = """
    integer, parameter :: n = 20003
    integer(1) :: a(n), c(n), want(n)
    integer(2) :: wide(n)
    logical(1) :: odd(n)
    a = [(int(mod(i, 256) - 128, 1), i = 1, n)]
    odd = btest(a, 0)
    c = 7
    want = 7
    !$omp target teams distribute parallel do map(from: wide)
    do i = 1, n
      wide(i) = merge(100_2*a(i), int(not(a(i)), 2), odd(i))
    end do
    !$omp target teams distribute parallel do
    do i = 2, n, 3
      c(i) = a(n + 1 - i)/2_1
      odd(i) = a(i) < 0
    end do
    want(2::3) = a(n - 1:1:-3)/2_1
    print '(3l1)', all(wide == merge(100_2*a, int(not(a), 2), btest(a, 0))), all(c == want), &
      all(odd .eqv. merge(a < 0, btest(a, 0), [(mod(i, 3) == 2, i = 1, n)]))
    end
"""


def test_only_their_own_bytes_travel_and_their_neighbours_stay(tmp_path):
    result = run(tmp_path, SOURCE, "--target", "coral", "--require-offload", "--passes", "none").succeeded()
    whole, strided = result.loops
    assert result.stdout == "TTT\n"
    assert (whole["bytes_staged"], whole["bytes_in"], whole["bytes_out"]) == (0, 2 * 20003, 2 * 20003)
    assert whole["vectorized"] and strided["bytes_staged"]
