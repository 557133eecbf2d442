// Each step maps a new buffer, and none is ever unmapped.
// offmap: --memory 4M
#include <stdlib.h>

int main(void) {
  int n = 100000;
  for (int step = 0; step < 10; step++) {
    double *snapshot = calloc(n, sizeof *snapshot);
#pragma omp target enter data map(to: snapshot[0:n])
  }
  return 0;
}
