      program fixed
      real a(8, 8)
      s = 0
      do 10 j = 1, 8
C$ACC PARALLEL LOOP
C$ACC&  REDUCTION(+:S)
      do 10 i = 1, 8  ! device
        a(i, j) = j
        s = s + a(i, j)
   10 continue
      if (s .ne. 288) stop 1
      print '(a)', 'ok'
      end
