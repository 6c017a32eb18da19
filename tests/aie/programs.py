"""Fortran programs for the back end's tests. Each checks itself against the same loop outside any target region."""


def checked(declarations: str, loop: str, clauses: str = "", setup: str = "", results: str = "c") -> str:
    """The loop starts on line 8. Its data are small integers, so that every sum is exact in any order."""
    names = [name.strip() for name in results.split(",")]
    keep = "; ".join(f"{name}_first = {name}" for name in names)
    swap = "; ".join(f"{name}_got = {name}; {name} = {name}_first" for name in names)
    differ = " .or. ".join(f"any([{name}_got] /= [{name}])" for name in names)
    return f"""\
program checked
  integer :: i, j, k, n; character(20) :: word
  {declarations}
  call get_command_argument(1, word); read (word, *) n
  {setup}
  {keep}
  !$omp target teams distribute parallel do {clauses}
  {loop}
  {swap}
  {loop}
  if ({differ}) error stop 'the device and the CPU differ'
  print '(a)', 'ok'
end program
"""


LINE = 8

VECTORS = "real, allocatable, dimension(:) :: a, b, c, c_first, c_got; real :: s, s_first, s_got"
FILL_VECTORS = "a = [(mod(7*i, 5) - 2, i = 1, n + 3)]; b = [(mod(i, 3), i = 1, n + 3)]; c = a + 9; s = 3"
GRIDS = "real, allocatable, dimension(:, :) :: a, b, c, c_first, c_got"
FILL_GRIDS = "a = reshape([(mod(7*i, 11), i = 1, (n + 2)**2)], [n + 2, n + 2]); b = transpose(a); c = a + 9"


def on_vectors(statement: str, clauses: str = "", results: str = "c") -> str:
    return checked(VECTORS, f"do i = 1, n; {statement}; end do", clauses, FILL_VECTORS, results)


def on_grids(statement: str) -> str:
    return checked(GRIDS, f"do j = 2, n + 1; do i = 2, n + 1; {statement}; end do; end do", "collapse(2)", FILL_GRIDS)


SCALED_SUM = on_vectors("c(i) = (a(i) + b(i))*s")
SAXPY = on_vectors("c(i) = s*a(i) + c(i)")
RELU = on_vectors("c(i) = max(a(i), 0.0)")
DOT = on_vectors("s = s + a(i)*b(i)", "reduction(+: s)", "s")
SQUARES = on_vectors("s = s + a(i)**2", "reduction(+: s)", "s")
STENCIL = on_grids("c(i, j) = a(i-1, j) + a(i+1, j) + a(i, j-1) + a(i, j+1) - 4*a(i, j)")
GEMM = on_grids("c(i, j) = 0; do k = 1, n; c(i, j) = c(i, j) + a(i, k)*b(k, j); end do")
TRIANGLE = on_grids("do k = 1, i; c(i, j) = c(i, j) + a(i, k)*b(k, j)*(k - j); end do")

_TWENTY = [f"x{number}" for number in range(18)]
TWENTY_ARRAYS = checked(
    f"real, allocatable, dimension(:) :: c, c_first, c_got, d, d_first, d_got, {', '.join(_TWENTY)}",
    "do i = 1, n; c(i) = {}; d(i) = {}; end do".format(
        " + ".join(f"{name}(i)" for name in _TWENTY), " - ".join(f"{name}(i)" for name in _TWENTY[::-2])
    ),
    setup="; ".join(f"{name} = [(mod(i, {k + 2}), i = 1, n)]" for k, name in enumerate([*_TWENTY, "c", "d"])),
    results="c, d",
)

LONG_LINES = "-ffree-line-length-none"
