C     Implicit typing, shared labels, no blanks, and names that hide
C     the intrinsics which the rewritten text needs.
      PROGRAM OLD
      DIMENSION A(4,3), UBOUND(4)
      COMMON /SHARED/ K, TABLE(4)
C$OMP DECLARE TARGET(/SHARED/)
      TWICE(X) = 2*X*LBOUND
      LBOUND = 1
      PRESENT = 0
      K = 5
C$OMP TARGET UPDATE TO(/SHARED/)
      K = 6
      DO 10 J = 1, 3
c$omp targetteamsdistributeparalleldomap(from:a(:,j),
c$omp+ubound)
      DO10I=1,4
         UBOUND(I) = K
   10 A(I,J) = TWICE(REAL(I*J))
      IF (A(4,3) .NE. 24 .OR. UBOUND(4) .NE. 5) ERROR STOP 'labels'
*$OMP TARGET MAP(FROM: FIRST)
      FIRST = 0; DO 20 I = 1, 4; FIRST = FIRST + A(I,1)
   20 CONTINUE; FIRST = FIRST + 1
*$OMP END TARGET
      IF (FIRST .NE. 21) ERROR STOP 'first mention'
C$OMP TARGET DEFAULTMAP(TOFROM: SCALAR)
      DO 30 I = 1, 4
         IF (A(I,1) .GT. 5) FOUND = I
   30 CONTINUE
C$OMP END TARGET
      IF (FOUND .NE. 4) ERROR STOP 'implicit scalar'
      CALL SCALE(4, A, 2)
      IF (A(1,2) .NE. -4 .OR. A(1,3) .NE. 6) ERROR STOP 'assumed size'
      PRINT '(A)', 'ok'
      END

      SUBROUTINE SCALE(N, A, J)
      DIMENSION A(N,*)
C$OMP TARGET PARALLEL DO MAP(A(:,J:J))
      DO 10 I = 1, N
   10 A(I,J) = -A(I,J)
      END
