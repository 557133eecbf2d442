! omp_section_grows.bad.f90, corrected.
program main
  integer, parameter :: n = 16
  real :: u(0:n+1)
  integer :: i
  u = 1
  !$omp target data map(tofrom: u(0:n+1))
  !$omp target teams distribute map(tofrom: u(0:n+1))
  do i = 0, n + 1
    u(i) = 2
  end do
  !$omp end target data
  if (any(u /= 2)) stop 1
end program
