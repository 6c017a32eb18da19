"""Fortran of any size for the compile-time benchmark. No two routines are equal, so no compiler can merge them."""

from itertools import cycle, islice

_NESTS = (
    """\
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, ny
      do i = 1, nx
        w(i, j) = u(i, j) + dt * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - {k}.0_wp * u(i, j))
      end do
    end do
""",
    """\
    !$omp target teams distribute parallel do collapse(2) private(slope)
    do j = 1, ny
      do i = 1, nx
        if (v(i, j) > 0) then
          slope = w(i, j) - w(i - 1, j)
        else
          slope = w(i + 1, j) - w(i, j)
        end if
        u(i, j) = w(i, j) - dt * v(i, j) * slope / ({k} + abs(slope))
      end do
    end do
""",
    """\
    !$omp target teams distribute parallel do
    do j = 0, ny + 1
      u(0, j) = {k} * u(nx, j)
      u(nx + 1, j) = u(1, j)
    end do
""",
    """\
    !$omp target teams distribute parallel do collapse(2) reduction(+: total)
    do j = 1, ny
      do i = 1, nx
        total = total + sqrt(u(i, j)**2 + {k} * v(i, j)**2)
      end do
    end do
""",
)

_STEP = """\
  subroutine {name}(nx, ny, dt, u, v, w, total)
    integer, intent(in) :: nx, ny
    real(wp), intent(in) :: dt
    real(wp), dimension(0:nx + 1, 0:ny + 1), intent(inout) :: u, v, w
    real(wp), intent(inout) :: total
    real(wp) :: slope
    integer :: i, j
{nests}  end subroutine
"""

_HOST_ROUTINE = """\
  subroutine {name}(unit, u, label)
    integer, intent(in) :: unit
    real(wp), intent(inout) :: u(:, :)
    character(*), intent(in) :: label
    real(wp), allocatable :: edge(:)
    integer :: i, j
    allocate (edge(size(u, 1)))
    edge = u(:, 1)
    do j = 2, size(u, 2)
      do i = 1, size(u, 1)
        edge(i) = max(edge(i), u(i, j) / {k})
      end do
    end do
    u(:, size(u, 2)) = edge
    if (len_trim(label) > {k}) write (unit, '(a, 2es12.4)') trim(label), minval(u), sum(edge)
  end subroutine
"""


def module(name: str, host_routines: int = 0, nests: int = 0, kind: int = 4, nests_per_routine: int = 4) -> str:
    """A module with routines that have no directive, and with target loop nests."""
    routines = [_HOST_ROUTINE.format(name=f"{name}_host{k}", k=k + 2) for k in range(host_routines)]
    loops = [nest.format(k=k + 2) for k, nest in enumerate(islice(cycle(_NESTS), nests))]
    for first in range(0, nests, nests_per_routine):
        routines.append(_STEP.format(name=f"{name}_step{first}", nests="".join(loops[first:][:nests_per_routine])))
    head = f"module {name}\n  implicit none\n  integer, parameter, private :: wp = {kind}\ncontains\n"
    return head + "".join(routines) + "end module\n"


def application(kind: int) -> dict[str, str]:
    """Sources in the order of their compilation. As in CloverLeaf, two files in five have loops, eight on average."""
    files = {f"support{n}.f90": module(f"support{n}", host_routines=10, kind=kind) for n in range(6)}
    files |= {f"solver{n}.f90": module(f"solver{n}", nests=8, kind=kind) for n in range(4)}
    uses = "".join(f"  use solver{n}\n" for n in range(4))
    calls = "".join(f"  call solver{n}_step0(8, 8, dt, u, v, w, total)\n" for n in range(4))
    data = f"  real({kind}) :: u(10, 10) = 1, v(10, 10) = 1, w(10, 10) = 0, dt = 0.1, total = 0\n"
    return files | {"main.f90": f"program main\n{uses}{data}{calls}  print *, total\nend program\n"}
