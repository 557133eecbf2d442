// Device memory goes to the host's `free`.
#include <omp.h>
#include <stdlib.h>

int main(void) {
  double *buffer = omp_target_alloc(800, 0);
  omp_target_free(buffer, 0);
  return 0;
}
