! Regions with several loops and other statements. A loop marked "device" must get there, and one marked "cpu" not.
program block_regions
  use omp_lib
  implicit none
  integer, parameter :: n = 40
  real :: a(n), b(n), c(n, 3), work(3), large(20000), t, total, refused, guarded
  integer :: i, j, step, count, teams
  real :: outside
  external :: outside

  ! A temporary that is read later, one that is set again first, and one that the next time step reads.
  a = [(i, i = 1, n)]
  t = 0
  refused = 0
  !$omp target map(from: total)
  do step = 1, 3
    !$omp parallel do
    do i = 1, n  ! device
      b(i) = t
    end do
    !$omp parallel do lastprivate(t)
    do i = 1, n  ! device
      t = a(i) + step
      a(i) = t
    end do
    if (step == 2) exit
    t = refused - outside(t)  ! cpu
  end do
  total = t
  !$omp end target
  if (total /= 43 .or. any(b /= -41) .or. t /= 0) error stop 'liveness'

  ! Threads that share out some loops on the device and some on the CPU, with a reduction on the team.
  total = 1
  !$omp target map(tofrom: total)
  !$omp parallel private(t, work) reduction(+: total) default(none) shared(a, b, c, refused)
  t = 2
  !$omp do
  do i = 1, n  ! device
    work = [1, 2, 3]
    c(i, :) = t*work
    total = total + 1
  end do
  !$omp end do nowait
  !$omp barrier
  if (t > 0) then
    !$omp do
    do i = 1, n  ! cpu
      b(i) = t + c(i, 3) + refused
      total = total + 2
    end do
    !$omp end do nowait
  end if
  !$omp barrier
  !$omp workshare
  a = b + 1  ! device
  where (a > 0) b = 0  ! device
  !$omp end workshare
  !$omp end parallel
  !$omp end target
  if (total /= 1 + 3*n .or. any(a /= 9) .or. any(b /= 0)) error stop 'team'

  ! Each of three threads runs this loop.
  count = 0
  !$omp target map(tofrom: count)
  !$omp parallel num_threads(3) reduction(+: count)
  do i = 1, n  ! cpu
    count = count + 1
  end do
  !$omp end parallel
  !$omp end target
  if (count /= 3*n) error stop 'redundant code'

  !$omp target teams num_teams(2) map(from: teams)
  if (omp_get_team_num() == 0) teams = omp_get_num_teams()
  !$omp distribute
  do i = 1, n  ! cpu
    a(i) = i
  end do
  !$omp end target teams
  if (teams /= 2) error stop 'teams'

  ! An inner reduction is the nest's own only if nothing else in the nest uses its variable.
  total = 0
  !$omp target map(tofrom: total)
  !$omp teams distribute private(t) reduction(+: total)
  do j = 1, 3  ! device
    t = 0
    !$omp parallel do reduction(+: t, total)
    do i = 1, n
      t = t + a(i)
      total = total + 1
    end do
    c(1, j) = t
  end do
  !$omp end target
  if (total /= 3*n .or. any(c(1, :) /= n*(n + 1)/2)) error stop 'inner reductions'

  !$omp target teams distribute private(t)
  do j = 1, 3  ! cpu
    t = j
    !$omp parallel do private(t)
    do i = 1, n
      t = i
      c(i, j) = t
    end do
    c(1, j) = t
  end do
  if (any(c(1, :) /= [1, 2, 3])) error stop 'an inner private variable'

  ! The CPU takes over in the middle of a region, on the device's data.
  a = 1
  !$omp target data map(to: a) map(from: b)
  do step = 0, 2
    guarded = min(step, 1)
    !$omp target
    block
      a = a + 1  ! device
      do i = 1, n  ! both
        a(i) = 2*a(i) + 0*guarded
      end do
      b = a  ! device
    end block
  end do
  !$omp end target data
  if (any(a /= 1) .or. any(b /= 22)) error stop 'guard'
  ! A loop that the text launches is given a section of a large array.
  large = 1
  !$omp target map(large(15001:15000 + n))
  large(15001) = 2
  do i = 15001, 15000 + n  ! device
    large(i) = 2*large(i)
  end do
  !$omp end target
  if (sum(large) /= size(large) + n + 2) error stop 'section'
  print '(a)', 'ok'
end program

real function outside(x)
  real :: x
  outside = x
end function
