"""A region means the same variants wherever it runs, and also when they are declared in another file."""

from tests.support import fortlift, write

LIBRARY = """
    module library
      use omp_lib
      interface
        integer function outside(i)
          import
          !$omp declare variant(three) match(device={kind(nohost)})
        end function
      end interface
    contains
      pure integer function one(i)
        intent(in) i
        one = 1
      end function
      integer function three(i)
        three = 3
      end function
      subroutine two(i)
        i = 2
      end subroutine
      pure integer function in_target(i)
        !$omp declare variant(one) match(construct={target})
        intent(in) i
        in_target = 0
      end function
      subroutine off_host(i)
        !$omp declare variant(two) match(device={kind(nohost)})
        i = 0
      end subroutine
      subroutine on_host(i)
        !$omp declare variant(two) match(device={kind(host)})
        i = 0
      end subroutine
      subroutine try(r)
        integer :: r(3)
        r(1) = in_target(0)
        call off_host(r(2))
        call on_host(r(3))
      end subroutine
      integer function through_interface()
        !$omp target map(from: through_interface)
        through_interface = outside(0)
        !$omp end target
      end function
    end module
    integer function outside(i)
      outside = 0
    end function
"""
PROGRAM = """
    use library
    integer :: r(3)
    call try(r)
    print *, r, outside(0)
    !$omp target map(from: r)
    call try(r)
    !$omp end target
    print *, r, through_interface()
    end
"""


def test_regions_on_the_cpu_call_the_devices_variants(tmp_path):
    files = write(tmp_path, "library.f90", LIBRARY), write(tmp_path, "main.f90", PROGRAM)
    lines = fortlift(tmp_path, "run", *files).succeeded().stdout.splitlines()
    assert [line.split() for line in lines] == [["0", "0", "2", "0"], ["1", "2", "0", "3"]]
