! An array is deallocated inside the data region that copies it back.
program main
  real, allocatable :: work(:)
  allocate(work(100), source=0.0)
  !$acc data copy(work)
  !$acc kernels
  work = 1
  !$acc end kernels
  deallocate(work)
  !$acc end data
end program
