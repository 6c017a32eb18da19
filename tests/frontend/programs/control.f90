program control
  implicit none
  integer :: a(12), b(12, 4), i, j, k
  logical :: odd
  a = 0; b = 0
  !$omp target
  rows: do i = 12, 1, -1
    if (i == 11) cycle
    inner: do j = 1, 4
      if (j > i) exit
      if (i + j == 9) cycle rows
      if (i == 2) exit rows
      check: if (mod(i, 3) == 0) then
        if (j == 2) exit check
        b(i, j) = 1
      else if (mod(i, 3) == 1) then check
        b(i, j) = 2
      else check
        b(i, j) = 3
      end if check
    end do inner
    a(i) = j
  end do rows
  print *, a, b, i

  !$omp target
  do 10 i = 1, 12, 2
  do 10 j = 1, 4
    if (j == 1) go to 10
    if (j == 2) goto 020
    if (i > 5) then
      if (j == 3) go to 30
      if (i == 7) go to 15
      b(i, j) = -1
15  end if
    b(i, j) = b(i, j) + 10
20  b(i, j) = b(i, j) + 100
30  continue
    b(i, j) = b(i, j) + 1000
10 a(i) = a(i) + j
  print *, a, b

  !$omp target
  do i = 1, 12
    select case (i - 3)
    case (:-1)
      a(i) = 1
    case default
      a(i) = 2
    case (1, 3:5, 8:)
      odd = btest(i, 0)
      select case (odd)
      case (.true.)
        a(i) = 3
      case (.false.)
        go to 40
      end select
    end select
    a(i) = a(i)*7
40 end do
  print *, a

  k = 5
  !$omp target
  do i = 1, 12
    j = 1
    associate (cell => b(i, j), twice => 2*j, row => b(i, 2:))
      j = 4
      cell = twice + row(3)
      block
        integer :: k, w(0:i)
        w = 1
        k = sum(w)
        a(i) = k
      end block
    end associate
    a(i) = a(i) + k
  end do
  print *, a, b

  i = 99
  !$omp target
  do concurrent (j = 1:4, i = 2:12:3, i /= j)
    if (i == 8) cycle
    b(i, j) = i*j
  end do
  print *, b, i
  !$omp target
  forall (i = 1:4, j = 1:4, i > j)
    b(i, j) = i - j
    b(i + 4, j) = b(i, j) + 1
  end forall
  print *, b
end program
