"""Allocatable and pointer components of an array element, which the host picks or gathers before the loop."""

from tests import support

SOURCE = """
    type field
      real, allocatable :: u(:, :)
    end type
    type tile
      type(field) :: fields(2)
      real, pointer :: v(:), last
      real :: scale
    end type
    type(tile), allocatable :: tiles(:)
    integer :: t, s, i; real, allocatable :: copy(:); complex :: modes(3) = (1, 2)
    allocate (tiles(3))
    do t = 1, 3
      allocate (tiles(t)%fields(2)%u(0:20 * t, 2), tiles(t)%v(-1:99), tiles(t)%last)
      tiles(t)%fields(2)%u = t
      tiles(t)%v = [(i * t, i = -1, 99)]
      tiles(t)%scale = t + 1
    end do
    !$omp target enter data map(to: tiles(2)%v)
    s = 2
    do t = 1, 3
      !$omp target teams distribute parallel do
      do i = 0, ubound(tiles(t)%fields(2)%u, 1)
        tiles(t)%fields(2)%u(i, 2) = tiles(t)%scale * tiles(t)%v(i - 1) + tiles(s)%v(i) + tiles(1)%v(i)
      end do
    end do
    !$omp target teams distribute parallel do
    do i = 1, 50
      tiles(s)%v(i) = -i
    end do
    !$omp target exit data map(from: tiles(2)%v)
    !$omp target teams distribute parallel do
    do t = 1, 3
      tiles(t)%v(1) = 7
    end do
    !$omp target map(tofrom: s)
    s = 3
    do i = 1, 50
      tiles(s)%v(i) = 2 * i
    end do
    !$omp end target
    !$omp target
    do i = 1, 50
      tiles(1)%last = tiles(1)%v(i)
    end do
    !$omp end target
    do s = 1, 2
      !$omp target map(tiles)
      do t = 1, 3
        do i = 0, ubound(tiles(t)%fields(2)%u, 1)
          tiles(t)%v(i) = tiles(t)%v(i) + t * tiles(t)%fields(2)%u(i, 1)
        end do
      end do
      !$omp end target
      tiles(3)%v => tiles(2)%v
    end do
    do s = 1, 3
      !$omp target
      copy = tiles(1)%v(:20 + s / 3) + s
      !$omp end target
      print *, copy
    end do
    !$omp target parallel do reduction(+: modes)
    do i = 1, 50
      modes(1 + mod(i, 3)) = modes(1 + mod(i, 3)) + cmplx(i, -1)
    end do
    print *, modes, (tiles(t)%fields(2)%u, tiles(t)%v, t = 1, 3), tiles(1)%last
    end
"""


def test_component_of_an_element(tmp_path):
    result = support.run(tmp_path, SOURCE).succeeded()
    assert result.stdout == support.run_gfortran(tmp_path, SOURCE, openmp=False).stdout
    runs = [(result.loop(line)["runs"], result.loop(line)["host_runs"]) for line in (22, 27, 32, 48, 58, 63)]
    assert runs == [(3, 0), (1, 0), (1, 0), (2, 1), (3, 2), (1, 0)]
    assert "tiles%v and tiles%v overlap in memory" in result.loop(48)["reason"]
    assert "s chooses an array, and the region maps or changes it" in result.loop(37)["reason"]
