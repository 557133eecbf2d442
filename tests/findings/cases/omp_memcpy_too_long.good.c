// omp_memcpy_too_long.bad.c, corrected.
#include <omp.h>

int main(void) {
  double host[100] = {0};
  double *buffer = omp_target_alloc(100 * sizeof *buffer, 0);
  return omp_target_memcpy(buffer, host, sizeof host, 0, 0, 0, omp_get_initial_device());
}
