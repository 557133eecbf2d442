! The host reads memory that was allocated on the device.
program main
  use iso_c_binding
  use omp_lib
  integer, pointer :: counts(:)
  integer, target :: first
  type(c_ptr) :: memory
  memory = omp_target_alloc(64_c_size_t, 0)
  call c_f_pointer(memory, counts, [16])
  first = counts(1)
  if (first == 0) stop 1
  call omp_target_free(memory, 0)
end program
