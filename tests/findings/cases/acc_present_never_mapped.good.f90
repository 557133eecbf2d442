! acc_present_never_mapped.bad.f90, corrected.
module kernels
contains
  subroutine scale(x, n)
    integer :: n, i
    real :: x(n)
    !$acc parallel loop copy(x)
    do i = 1, n
      x(i) = 2 * x(i)
    end do
  end subroutine
end module

program solver
  use kernels
  real, allocatable :: density(:)
  allocate(density(100), source=1.0)
  call scale(density, 100)
  if (any(density /= 2)) stop 1
end program
