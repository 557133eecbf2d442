// Device memory is freed twice.
#include <omp.h>

int main(void) {
  int device = omp_get_default_device();
  double *scratch = omp_target_alloc(1024, device);
  omp_target_free(scratch, device);
  omp_target_free(scratch, device);
  return 0;
}
