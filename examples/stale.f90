! A mistake that crashes nowhere: this prints 200 without a GPU, and 100 on one.
!
!     offmap run --check examples/stale.f90
program stale
  implicit none
  integer, parameter :: n = 100
  real :: weights(n), total
  integer :: i

  weights = 1
  total = 0

  !$acc data copyin(weights)
  do i = 1, n
    weights(i) = 2
  end do

  !$acc parallel loop reduction(+:total)
  do i = 1, n
    total = total + weights(i)
  end do
  !$acc end data

  print '(i0)', nint(total)
end program
