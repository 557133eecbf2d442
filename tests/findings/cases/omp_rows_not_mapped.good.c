// omp_rows_not_mapped.bad.c, corrected.
#include <stdlib.h>

int main(void) {
  double trace = 0;
  double (*a)[4] = calloc(4, sizeof *a);
#pragma omp target map(to: a[0:4]) map(tofrom: trace)
  for (int i = 0; i < 4; i++) trace += a[i][i];
  return trace != 0;
}
