! A derived type is created on the device, so its component has neither bounds nor an address.
program main
  type particles
    real, allocatable :: mass(:)
  end type
  type(particles) :: cloud
  integer :: i
  allocate(cloud%mass(10))
  !$acc enter data create(cloud)
  !$acc parallel loop present(cloud)
  do i = 1, 10
    cloud%mass(i) = 1
  end do
end program
