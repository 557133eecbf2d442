! acc_common_block_absent.bad.f, corrected.
      SUBROUTINE SEND
      REAL WIND(10,10), RAIN(10)
      COMMON /STATE/ WIND, RAIN
!$ACC ENTER DATA COPYIN(RAIN)
!$ACC UPDATE
!$ACC& DEVICE(RAIN)
      END

      PROGRAM WEATHER
      CALL SEND
      END
