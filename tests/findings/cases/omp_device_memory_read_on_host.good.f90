! omp_device_memory_read_on_host.bad.f90, corrected.
program main
  use iso_c_binding
  use omp_lib
  integer, pointer :: counts(:)
  integer, target :: first
  type(c_ptr) :: memory
  memory = omp_target_alloc(64_c_size_t, 0)
  call c_f_pointer(memory, counts, [16])
  if (omp_target_memcpy(c_loc(first), memory, 4_c_size_t, 0_c_size_t, 0_c_size_t, &
                        omp_get_initial_device(), 0) /= 0) stop 1
  call omp_target_free(memory, 0)
end program
