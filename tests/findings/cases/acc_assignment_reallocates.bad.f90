! An assignment makes a mapped array larger, where it lies.
program main
  integer, allocatable :: a(:)
  allocate (a(100), source=1)
  !$acc enter data copyin(a)
  a = [a, 2]
  !$acc kernels present(a)
  a = 3
  !$acc end kernels
end program
