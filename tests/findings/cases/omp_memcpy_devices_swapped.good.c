// The two device numbers are in the wrong order.
#include <omp.h>

int main(void) {
  double values[8] = {0}, *buffer = omp_target_alloc(sizeof values, 0);
  int host = omp_get_initial_device();
  return omp_target_memcpy(buffer, values, sizeof values, 0, 0, 0, host);
}
