// omp_target_mapped_by_alias.bad.c, corrected.
#include <stdlib.h>

struct matrix { int count; double *values; };

int main(void) {
  int count = 40;
  double *values = calloc(count, sizeof *values);
  struct matrix m = {count, values};
#pragma omp target enter data map(to: m)
#pragma omp target enter data map(to: m.values[0:count])
#pragma omp target
  for (int i = 0; i < m.count; i++) m.values[i] = i;
  return 0;
}
