// Only the table of row pointers of a matrix is mapped.
#include <stdlib.h>

int main(void) {
  double trace = 0;
  double **a = malloc(4 * sizeof *a);
  for (int i = 0; i < 4; i++) a[i] = calloc(4, sizeof **a);
#pragma omp target map(to: a[0:4]) map(tofrom: trace)
  for (int i = 0; i < 4; i++) trace += a[i][i];
  return trace != 0;
}
