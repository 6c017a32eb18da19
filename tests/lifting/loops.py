"""Puts loops that differ only in their bodies into subroutines with the same variables."""

import textwrap

from tests import support

_SUBROUTINE = """
subroutine {name}(n, m, s, u, v, g, h, p, list, total, last)
  integer :: n, m, s, i, j, k, last
  real :: u(:), v(:), g(:, :), h(:, :), t, total, w(200), few(3)
  integer :: p(:), list(:)
{body}
end subroutine
"""


def subroutine(name: str, body: str) -> str:
    """A body that has no directive is put in a bare target region."""
    body = textwrap.dedent(body).strip()
    if "!$omp target" not in body:
        body = f"!$omp target map(tofrom: total, last)\n{body}\n!$omp end target"
    return _SUBROUTINE.format(name=name, body=body)


_DATA = """
subroutine reset()
  integer :: i, j
  u = [(real(mod(i * 7, 5) - 2), i = 1, size(u))]
  v = [(real(mod(i * 5, 7) - 3), i = 1, size(v))]
  g = reshape([((real(mod(i + 2 * j, 3) - 1), i = 1, n), j = 1, n)], [n, n])
  h = reshape([((real(mod(i * j, 4) - 2), i = 1, n), j = 1, n)], [n, n])
  shuffled = [(1 + mod(i * 11, n), i = 1, n)]
  clashing = [(1 + mod(i, 3), i = 1, n)]
  total = 1
  last = -1
end subroutine
subroutine show(name)
  character(*) :: name
  print '(a, *(1x, g0))', name, u + 0, v + 0, g + 0, h + 0, shuffled, clashing, total + 0, last
end subroutine
"""

_HEAD = """
module cases
integer, parameter :: n = 20
real, target :: u(300), v(300), g(n, n), h(n, n), total
integer, target :: shuffled(n), clashing(n), last
contains
"""
_USUAL = {"n": "n", "m": "n", "s": "0", "u": "u", "v": "v", "g": "g", "h": "h", "p": "shuffled", "list": "clashing"}


def whole_program(cases: dict[str, tuple[str, dict[str, str]]]) -> str:
    """Calls each body with its own changes to the usual arguments, and prints a line with all the data after each."""
    text, calls = _HEAD + _DATA, []
    for name, (body, changes) in cases.items():
        text += subroutine(name, body)
        calls += ["call reset()", f"call {name}({', '.join((_USUAL | changes).values())}, total, last)"]
        calls.append(f"call show('{name}')")
    return text + "\n".join(["end module", "use cases", *calls, "end\n"])


def run_all(folder, cases: dict[str, tuple[str, dict[str, str]]]) -> dict[str, tuple[bool, dict]]:
    """Gives, for each body, whether all the data ends as it does under gfortran, and the report's entry."""
    text, flag = whole_program(cases), "-ffree-line-length-none"
    result = support.run(folder, text, flag, env={"OMP_NUM_THREADS": "1"}).succeeded()
    expected = support.run_gfortran(folder, text, flag, openmp=False).succeeded()
    entries = sorted(result.loops, key=lambda entry: entry["line"])
    rows = zip(cases, result.stdout.splitlines(), expected.stdout.splitlines(), entries, strict=True)
    return {name: (found == wanted, entry) for name, found, wanted, entry in rows}
