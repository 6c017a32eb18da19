! Lesson 5 of docs/tutorial: whether the iterations are independent depends on a number that the program reads.
program shift
  implicit none
  integer :: a(8), i, k
  read *, k
  a = [1, 2, 3, 4, 0, 0, 0, 0]

  !$omp target map(tofrom: a)
  do i = 1, 4
    a(i + k) = 10*a(i)
  end do
  !$omp end target

  print '(*(i0, :, 1x))', a
end program
