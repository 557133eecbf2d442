! omp_deallocate_without_exit.bad.f90, corrected.
program main
  integer :: pass
  do pass = 1, 2
    call smooth(pass)
  end do
contains
  subroutine smooth(pass)
    integer :: pass
    real, allocatable :: work(:)
    allocate(work(50), source=real(pass))
    !$omp target enter data map(to: work)
    !$omp target exit data map(delete: work)
    deallocate(work)
  end subroutine
end program
