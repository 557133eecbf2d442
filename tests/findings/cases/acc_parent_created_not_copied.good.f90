! acc_parent_created_not_copied.bad.f90, corrected.
program main
  type particles
    real, allocatable :: mass(:)
  end type
  type(particles) :: cloud
  integer :: i
  allocate(cloud%mass(10))
  !$acc enter data copyin(cloud)
  !$acc enter data create(cloud%mass)
  !$acc parallel loop present(cloud)
  do i = 1, 10
    cloud%mass(i) = 1
  end do
end program
