! It waits.
! offmap: --check
program main
  integer :: counts(8)
  counts = 0
  !$omp target map(tofrom: counts) nowait
  counts(8) = 1
  !$omp end target
  !$omp taskwait
  if (counts(8) /= 1) stop 1
end program
