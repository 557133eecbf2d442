! acc_kernels_scalar_present.bad.f, corrected.
      PROGRAM MAIN
      REAL TOTAL
      TOTAL = 0
!$ACC DATA COPY(TOTAL)
!$ACC KERNELS PRESENT(TOTAL)
      TOTAL = TOTAL + 1
!$ACC END KERNELS
!$ACC END DATA
      IF (TOTAL .NE. 1) STOP 1
      END
