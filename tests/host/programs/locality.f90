! What gfortran 12 lacks of DO CONCURRENT compiles with no option.
program locality
  type pair
    integer :: first, second
  end type
  type(pair) :: p
  character(3) :: word
  real :: a(4), i
  p = pair(1, 2)
  word = 'abc'
  i = 0.5
  a = 0
  do concurrent (integer :: i = 1:4, i /= 2) default(none) local_init(p, word) local(q) shared(a, last)
    p%first = p%first + i
    word(1:1) = 'x'
    q = p%first + index(word, 'c')
    a(i) = q
    if (i == 4) last = i
  end do
  if (any(a /= [5, 0, 7, 8]) .or. i /= 0.5 .or. last /= 4 .or. p%first /= 1 .or. word /= 'abc') error stop 1
  if (total(a) /= 40) error stop 2
  s = 0
  !$omp target teams loop map(s)
  do concurrent (integer :: i = 1:4) reduce(+: s)  ! device
    s = s + a(i)
  end do
  !$omp target map(s)
  do concurrent (k = 1:4) reduce(max: s)  ! device
    s = max(s, 3*a(k))
  end do
  !$omp end target
  if (s /= 24) error stop 3
  do j = 1, 2
    do concurrent (k = 1:4) local(q)
      call product_of(j, k, q)
      a(k) = q
    end do
  end do
  if (a(4) /= 8) error stop 4
  print '(a)', 'ok'
contains
  pure subroutine product_of(m, n, x)
    integer, intent(in) :: m, n
    real, intent(out) :: x
    x = m*n
  end subroutine

  pure real function total(x)
    real, intent(in) :: x(:)
    real :: copy(0:size(x))
    total = 0
    do 10 concurrent (k = 1:2) local(copy) reduce(+: total)
      copy(1:) = x
      total = total + sum(copy(1:)) + lbound(copy, 1)
10  continue
  end function
end program
