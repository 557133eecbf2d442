// omp_pointers_not_mapped.bad.c, corrected.
#include <stdlib.h>

int main(void) {
  int n = 64;
  float *x = calloc(n, sizeof *x), *y = calloc(n, sizeof *y);
#pragma omp target teams distribute parallel for map(tofrom: x[0:n], y[0:n])
  for (int i = 0; i < n; i++)
    y[i] += 2 * x[i] + 1;
  return y[63] != 1;
}
