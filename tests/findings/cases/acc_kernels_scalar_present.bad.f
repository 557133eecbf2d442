! A scalar is present when a kernels region maps it implicitly.
      PROGRAM MAIN
      REAL TOTAL
      TOTAL = 0
!$ACC DATA COPY(TOTAL)
!$ACC KERNELS
      TOTAL = TOTAL + 1
!$ACC END KERNELS
!$ACC END DATA
      IF (TOTAL .NE. 1) STOP 1
      END
