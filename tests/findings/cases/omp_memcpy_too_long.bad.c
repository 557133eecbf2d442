// A device buffer's size is given in elements, and not in bytes.
#include <omp.h>

int main(void) {
  double host[100] = {0};
  double *buffer = omp_target_alloc(100, 0);
  return omp_target_memcpy(buffer, host, sizeof host, 0, 0, 0, omp_get_initial_device());
}
