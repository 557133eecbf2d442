! acc_deallocate_before_copyout.bad.f90, corrected.
program main
  real, allocatable :: work(:)
  allocate(work(100), source=0.0)
  !$acc data copy(work)
  !$acc kernels
  work = 1
  !$acc end kernels
  !$acc end data
  deallocate(work)
end program
