! omp_component_not_mapped.bad.f90, corrected.
module model
  type state
    real(8), pointer :: temperature(:)
  end type
  type(state) :: ocean
end module

program main
  use model
  integer :: i
  allocate(ocean%temperature(20), source=0d0)
  !$omp target map(tofrom: ocean) map(tofrom: ocean%temperature)
  do i = 1, 20
    ocean%temperature(i) = i
  end do
  !$omp end target
  if (ocean%temperature(20) /= 20) stop 1
end program
