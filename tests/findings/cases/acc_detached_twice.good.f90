! acc_detached_twice.bad.f90, corrected.
program main
  type bucket
    integer, allocatable :: items(:)
  end type
  type(bucket) :: b
  allocate(b%items(8), source=0)
  !$acc enter data copyin(b)
  !$acc enter data copyin(b%items)
  !$acc exit data delete(b%items)
end program
