program main
  implicit none
  integer, target :: values(4) = 0

  !$acc data copy(values)
  !$omp target data map(values)
  !$acc host_data use_device(values)
  !$omp target data use_device_addr(values)
  call set(values)
  !$omp end target data
  !$acc end host_data
  !$omp end target data
  !$acc end data
contains
  ! The region maps the array with its size, though no clause names it.
  subroutine set(x)
    integer :: x(4)
    !$acc serial
    !$omp target
    x(2) = 7
    !$omp end target
    !$acc end serial
  end subroutine
end program
