! omp_device_number_too_high.bad.f90, corrected.
program main
  use omp_lib
  integer :: x
  x = 0
  !$omp target device(omp_get_num_devices() - 1) map(tofrom: x)
  x = 1
  !$omp end target
  if (x /= 1) stop 1
end program
