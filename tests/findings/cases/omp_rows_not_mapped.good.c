// omp_rows_not_mapped.bad.c, corrected.
#include <stdlib.h>

int main(void) {
  double **a = malloc(4 * sizeof *a), trace = 0;
  for (int i = 0; i < 4; i++) a[i] = calloc(4, sizeof **a);
#pragma omp target enter data map(to: a[0:4])
  for (int i = 0; i < 4; i++) {
#pragma omp target enter data map(to: a[i][0:4])
  }
#pragma omp target map(tofrom: trace)
  for (int i = 0; i < 4; i++) trace += a[i][i];
  return trace != 0;
}
