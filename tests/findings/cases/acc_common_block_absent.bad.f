! An array in a common block is updated, but never mapped.
      SUBROUTINE SEND
      REAL WIND(10,10), RAIN(10)
      COMMON /STATE/ WIND, RAIN
!$ACC UPDATE
!$ACC& DEVICE(RAIN)
      END

      PROGRAM WEATHER
      CALL SEND
      END
