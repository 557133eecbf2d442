// Device memory goes to the host's `free`.
#include <omp.h>
#include <stdlib.h>

int main(void) {
  double *buffer = omp_target_alloc(800, 0);
  free(buffer);
  return 0;
}
